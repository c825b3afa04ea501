#include "core/options/compile_plan.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/paths.h"
#include "core/options/forwarded_options.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using Setting = PlannedStep::Setting;

constexpr char kOn[] = "True";

std::string model_of(const Arguments& arguments) {
  return arguments.one(arguments.has("input_path") ? "input_path" : "model");
}

const Setting* find_setting(const PlannedStep& step, std::string_view key) {
  const auto found = std::ranges::find(step.settings, key, &Setting::key);
  return found == step.settings.end() ? nullptr : &*found;
}

/// Unless the step has that key already.
void suggest(PlannedStep& step, std::string_view key, const std::string& value,
             std::string_view remark = {}) {
  if (find_setting(step, key) == nullptr)
    step.settings.push_back({std::string(key), {value}, remark});
}

void forward(const Arguments& arguments, PlannedStep& step) {
  for (const ForwardedOptions& group : forwarded_options()) {
    if (!group.are_for(step.command->name)) continue;
    for (const Option& option : group.options) {
      if (!arguments.has(option.name) || step.command->find_option(option.name) == nullptr)
        continue;
      step.settings.push_back({std::string(option.name), option.kind == OptionKind::kSwitch
                                                             ? std::vector<std::string>{kOn}
                                                             : arguments.all(option.name)});
    }
  }
}

bool needs_samples(std::string_view scheme) {
  return scheme.starts_with("int") || scheme.starts_with("uint");
}

class Planner {
 public:
  Planner(const Arguments& arguments, const ModelSurvey& survey)
      : arguments_(arguments),
        survey_(survey),
        stem_(model_stem(arguments)),
        latest_(model_of(arguments)) {
    plan_.folder = arguments.has("output_dir")   ? fs::path(arguments.one("output_dir"))
                   : arguments.has("input_path") ? folder_of_model()
                                                 : fs::path(stem_ + ".compiled");
  }

  CompilePlan plan() && {
    if (!survey_.importer.empty()) add_import();
    add_resize();
    plan_.imported = latest_;
    add_optimize();
    plan_.optimized = latest_;
    const bool is_asked = arguments_.has("input_data") || arguments_.has("quantized_dtype") ||
                          arguments_.has("backend");
    if (is_asked && !survey_.is_quantized) add_quantize();
    arguments_.has("backend") ? add_codegen() : add_pack();
    report_idle_options();
    return std::move(plan_);
  }

 private:
  fs::path folder_of_model() const {
    const fs::path folder = (latest_ / "..").lexically_normal();
    return folder == "." ? fs::path() : folder;
  }

  PlannedStep& add_step(std::string_view command, const fs::path& output) {
    require_apart_from_inputs(output.string() + ".log", arguments_);
    PlannedStep& step = plan_.steps.emplace_back(PlannedStep{find_command(command)});
    suggest(step, "input_path", latest_);
    suggest(step, "output_path", output);
    forward(arguments_, step);
    return step;
  }

  /// A step that makes the next form of the model.
  PlannedStep& add_stage(std::string_view command, std::string_view ending) {
    const fs::path output = plan_.folder / concat(stem_, ending);
    require_apart_from_inputs(output, arguments_);
    PlannedStep& step = add_step(command, output);
    latest_ = output;
    return step;
  }

  void add_import() {
    const fs::path weights = fs::path(latest_).replace_extension(".caffemodel");
    const bool has_weights = latest_.extension() == ".prototxt" && exists(user_path(weights));
    PlannedStep& step = add_stage(survey_.importer, ".circle");
    if (has_weights && survey_.importer == "import-caffe") suggest(step, "weights", weights);
  }

  /// Not left to the importers, since each spells shapes in its own way.
  void add_resize() {
    if (arguments_.has("input_shapes")) {
      suggest(add_stage("resize", ".fixed.circle"), "input_shapes", arguments_.one("input_shapes"));
    } else if (!survey_.open_inputs.empty()) {
      plan_.warnings.push_back(concat("the unknown sizes of ", join(survey_.open_inputs),
                                      " stay unknown; --input_shapes fixes them"));
    }
  }

  void add_optimize() {
    PlannedStep& step = add_stage("optimize", ".opt.circle");
    suggest(step, "auto", kOn);
    for (const std::string_view pass : kLayoutPasses) {
      if (arguments_.has(pass)) suggest(step, pass, kOn);
    }
    if (!survey_.obstacle.empty()) {
      plan_.warnings.push_back("the model cannot run here, so it is not verified: " +
                               survey_.obstacle);
    } else if (!survey_.seeding_failure.empty()) {
      plan_.warnings.push_back(
          concat("the passes are not verified, since ", survey_.seeding_failure));
    } else if (!arguments_.has("no_verify")) {
      suggest(step, "verify", kOn);
    }
  }

  void add_quantize() {
    PlannedStep& step = add_stage("quantize", ".q.circle");
    plan_.quantized = latest_;
    std::error_code unreadable;
    const bool has_folder = arguments_.has("input_data") &&
                            is_directory(user_path(arguments_.one("input_data")), unreadable);
    if (has_folder) suggest(step, "input_data_format", "dir");
    // Only a folder or a list can have images. The package records these all the same.
    if (!has_folder && !arguments_.has("input_data_format"))
      std::erase_if(step.settings, [](const Setting& it) { return it.key.starts_with("image_"); });
    // A backend's compiler expects what ONE's quantizer makes: uint8, from port to port.
    const bool is_for_backend = arguments_.has("backend");
    plan_.samples = step.invocation().arguments;
    if (!is_for_backend) suit_attention(step);
    suggest(step, "quantized_dtype", is_for_backend ? "uint8" : "int8");
    suggest(step, "granularity", "channel", "a scale for each channel of the weights, or layer");
    if (is_for_backend) return;
    suggest(step, "float_fallback", kOn);
    if (!needs_samples(find_setting(step, "quantized_dtype")->values.front())) return;
    suggest(step, "input_type", "float32", "the inputs take the same floats as before");
    suggest(step, "output_type", "float32", "and the outputs give floats");
  }

  /// Its activations have outliers, which one scale for all inputs rounds the rest away for.
  void suit_attention(PlannedStep& step) {
    if (!survey_.has_attention || arguments_.has("quantized_dtype") || arguments_.has("min_cosine"))
      return;
    suggest(step, "quantized_dtype", "dynamic_int8",
            "int8 loses too much in a model with attention");
    plan_.warnings.emplace_back(
        "the model has attention, so it gets dynamic_int8, with float activations; "
        "--quantized_dtype int8 overrules that");
    if (arguments_.has("refine")) return;
    std::erase_if(step.settings, [](const Setting& it) {
      return it.key.starts_with("input_data") || it.key.starts_with("image_");
    });
  }

  void add_pack() {
    const fs::path packages = plan_.folder / "packages";
    plan_.package = packages / latest_.stem();
    require_apart_from_inputs(plan_.package, arguments_);
    add_step("pack", packages);
  }

  void add_codegen() {
    const std::string backend = arguments_.one("backend");
    PlannedStep& step = plan_.steps.emplace_back(PlannedStep{find_command("codegen")});
    suggest(step, "backend", backend, "c, or a vendor's, whose driver is <backend>-compile");
    if (backend == "c") {
      const fs::path sources = plan_.folder / (stem_ + ".codegen");
      require_apart_from_inputs(sources, arguments_);
      suggest(step, "model", latest_);
      return suggest(step, "output_dir", sources);
    }
    if (latest_.native().find_first_of(" \t\n\v\f\r") != std::string::npos) {
      fail_as(ErrorKind::kUsage, "a driver's command in a cfg file is split at blanks, so it ",
              "cannot name '", latest_.string(), "'; rename the model, or give --output_dir");
    }
    suggest(step, "command", latest_.native().starts_with('-') ? "." / latest_ : latest_,
            "the driver's arguments; add the others that it needs");
  }

  /// Those that no step has taken.
  void report_idle_options() {
    std::vector<std::string> moot;
    for (const ForwardedOptions& group : forwarded_options()) {
      for (const Option& option : group.options) {
        const auto takes_it = [&](const PlannedStep& step) {
          return find_setting(step, option.name) != nullptr;
        };
        if (!arguments_.has(option.name) || plan_.samples.has(option.name) ||
            std::ranges::any_of(plan_.steps, takes_it))
          continue;
        if (!group.are_for("quantize") || group.are_for("pack"))
          fail_as(ErrorKind::kUsage, "no step for this model takes ", option.spelling());
        if (!survey_.is_quantized)
          fail_as(ErrorKind::kUsage, option.spelling(), " needs samples: give --input_data");
        moot.push_back(option.spelling());
      }
    }
    if (moot.empty()) return;
    plan_.warnings.push_back(concat("the model is quantized already, so ", join(moot, " and "),
                                    moot.size() == 1 ? " has" : " have", " no effect"));
  }

  const Arguments& arguments_;
  const ModelSurvey& survey_;
  const std::string stem_;
  /// The model as the steps so far leave it.
  fs::path latest_;
  CompilePlan plan_;
};

}  // namespace

Invocation PlannedStep::invocation() const {
  Arguments arguments;
  for (const Setting& setting : settings) {
    const Option& option = *command->find_option(setting.key);
    for (const std::string& value : setting.values)
      option.kind == OptionKind::kSwitch ? arguments.switch_on(option)
                                         : arguments.set(option, value);
  }
  return make_agenda(*command, arguments).steps.front();
}

Invocation survey_step(const Arguments& arguments) {
  if (arguments.has("model") == arguments.has("input_path"))
    fail_as(ErrorKind::kUsage, "give one model, as MODEL or with --input_path");
  for (const std::string_view pass : kLayoutPasses) {
    if (arguments.has(pass) && !arguments.has(kLayoutPasses[0]))
      fail_as(ErrorKind::kUsage, "--", pass, " needs --", kLayoutPasses[0]);
  }
  const std::string scheme = arguments.one("quantized_dtype");
  if (needs_samples(scheme) && !arguments.has("input_data") && !arguments.has("backend")) {
    fail_as(ErrorKind::kUsage, "--quantized_dtype ", scheme, " needs samples: give --input_data, ",
            "or take a scheme that needs none, such as dynamic_int8");
  }
  PlannedStep step{find_command("compile-survey")};
  suggest(step, "model", model_of(arguments));
  suggest(step, "model_type", arguments.one("model_type"));
  if (!arguments.has("no_verify") && !arguments.has("input_shapes"))
    suggest(step, "seeded_run", kOn);
  forward(arguments, step);
  return step.invocation();
}

CompilePlan plan_compilation(const Arguments& arguments, const ModelSurvey& survey) {
  if (arguments.has("input_data")) {
    const fs::path data = user_path(arguments.one("input_data"));
    require(exists(data), "cannot read ", data.string(), ": there is no such file or folder");
  }
  return Planner(arguments, survey).plan();
}

Invocation measuring_step(const CompilePlan& plan) {
  PlannedStep step{find_command("compile-measure")};
  suggest(step, "model", plan.imported);
  suggest(step, "optimized", plan.optimized);
  suggest(step, "quantized", plan.quantized);
  forward(plan.samples, step);
  return step.invocation();
}

std::string model_stem(const Arguments& arguments) {
  // Through "." and "..", to the name of a SavedModel's folder.
  return (user_path(model_of(arguments)) / "").lexically_normal().parent_path().stem();
}

void require_apart_from_inputs(const fs::path& output, const Arguments& arguments) {
  const fs::path target = real_path(user_path(output));
  for (const Option& option : find_command("init")->options) {
    if (!option.is_input()) continue;
    for (const std::string& written : arguments.all(option.name)) {
      const fs::path input = real_path(user_path(written));
      // A file in a folder of samples would be taken for one of them.
      if (lies_in(target, input) ||
          (option.kind == OptionKind::kInputSamples && target.parent_path() == input)) {
        fail_as(ErrorKind::kUsage, "writing ", output.string(), " would change the input ", written,
                "; choose another place for the output");
      }
    }
  }
}

}  // namespace oned
