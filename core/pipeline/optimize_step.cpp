#include "core/pipeline/optimize_step.h"

#include "core/base/file.h"
#include "core/base/names.h"
#include "core/evaluate/verification.h"
#include "core/formats/circle.h"
#include "core/formats/npy.h"
#include "core/formats/origins.h"
#include "core/ir/dot.h"
#include "core/ir/text_form.h"
#include "core/options/pass_names.h"
#include "core/options/spelling.h"
#include "core/passes/interface.h"
#include "core/passes/registry.h"
#include "core/pipeline/input_binding.h"
#include "core/pipeline/report.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

std::vector<std::string_view> passes_under(const Options& options, std::string_view key) {
  return options.has(key) ? find_passes(options.text(key)) : std::vector<std::string_view>();
}

std::vector<Pass> chosen_passes(const Options& options) {
  std::vector<std::string_view> names;
  for (const PassName& pass : pass_names()) {
    if (options.has(pass.name) || (options.has("O1") && (pass.groups & kInOldO1) != 0)) {
      names.push_back(pass.name);
    }
  }
  std::vector<Pass> passes = select_passes(names, options.has("auto"));
  for (const std::string_view skipped : passes_under(options, "skip")) {
    std::erase_if(passes, [&](const Pass& pass) { return pass.name == skipped; });
  }
  return passes;
}

fs::path debug_folder(const Step& step) {
  fs::create_directory(step.outputs / "debug_dir");
  return step.outputs / "debug_dir";
}

void report_rewrites(const RewriteReport& report, Reporter& reporter) {
  for (const auto& [pass, node, reason] : report.declines) {
    reporter.detail(concat(pass, " left ", node, ": ", reason));
  }
  for (const auto& [pass, count] : report.fired) {
    const auto alters = [name = pass](const Rewrite& it) {
      return it.pass->alters && it.pass->name == name;
    };
    const bool is_on_ports = std::ranges::any_of(pass_names(), [name = pass](const PassName& it) {
      return it.name == name && it.result == PassResult::kChangesInterface;
    });
    reporter.info(concat(pass, ": ", count,
                         std::ranges::none_of(report.rewrites, alters) ? ""
                         : is_on_ports ? " (changes the interface on purpose)"
                                       : " (changes the values on purpose)"));
  }
}

using OperatorCounts = std::map<std::string, int64_t>;

OperatorCounts count_operators(const Model& model) {
  OperatorCounts counts;
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes()) ++counts[std::string(node.op.name())];
  }
  return counts;
}

void report_counts(OperatorCounts before, OperatorCounts after, Reporter& reporter) {
  int64_t total_before = 0, total_after = 0;
  for (const auto& [op, count] : after) before.try_emplace(op);
  for (const auto& [op, count] : before) {
    total_before += count;
    total_after += after[op];
  }
  reporter.info(concat("operators: ", total_before, " before, ", total_after, " after"));
  for (const auto& [op, count] : before) {
    if (count != after[op]) reporter.info(concat("  ", op, ": ", count, " -> ", after[op]));
  }
}

/// A pass that was not chosen is tried on a copy of the result.
void explain(std::string_view pass, const Build& build, RewriteReport report, Reporter& reporter) {
  const bool was_chosen = std::ranges::count(build.passes, pass, &Pass::name) > 0;
  const std::vector<Pass> trial = select_passes({&pass, 1});
  if (!was_chosen) {
    Model copy = build.result.clone();
    report = apply_passes(copy, trial);
  }
  std::vector<std::vector<std::string>> lines = {
      {concat(pass, was_chosen ? " fired " : " is not chosen, and would fire ", report.fired[pass],
              report.fired[pass] == 1 ? " time" : " times")}};
  for (const auto& [name, node, reason] : report.declines) {
    if (name == pass) lines.push_back({concat("  it leaves ", node, ": ", reason)});
  }
  if (lines.size() == 1) lines.push_back({"  no near match is left"});
  reporter.print(table_text(lines, "l"));
}

void dump_after(std::string_view pass, const Build& build, const Step& step, Reporter& reporter) {
  size_t count = build.rewrites.size();
  while (count > 0 && build.rewrites[count - 1].pass->name != pass) --count;
  if (count == 0) reporter.warn(concat(pass, " did not fire, so its dump shows the final model"));
  const Model model = count > 0 ? build.after(count) : build.result.clone();
  const bool is_dot = step.options.has("dump_format") && step.options.text("dump_format") == "dot";
  const std::string name = concat(pass, is_dot ? ".dot" : ".txt");
  write_file(debug_folder(step) / name, is_dot ? to_dot(model) : to_text(model));
}

[[noreturn]] void report_miscompile(const Miscompile& fault, const Step& step) {
  const fs::path folder = debug_folder(step);
  write_circle(fault.before, folder / "before.circle");
  write_circle(fault.after, folder / "after.circle");
  std::string command = "onecc compare before.circle after.circle --backends reference";
  for (size_t i = 0; i < fault.probe.inputs.size(); ++i) {
    write_npy(folder / concat("input_", i, ".npy"), fault.probe.inputs[i].view());
    command += concat(" --input input_", i, ".npy");
  }
  fail_as(ErrorKind::kCheckFailed, fault.description, "\nNo model was written; --skip ", fault.pass,
          " leaves that pass out. To see the fault, run this in the debug folder:\n  ", command);
}

void verify_or_fail(const Build& build, const Step& step, const Backends& backends,
                    Reporter& reporter) {
  VerifyOptions options;
  if (step.options.has("tolerance")) options.tolerance = step.options.real("tolerance");
  if (const auto files = input_files(step, "verify_input"); !files.empty()) {
    ImageFiles images(reporter);
    options.inputs = bind_inputs(EntryPoint(build.result, {}), files, images);
  }
  const auto verify_on = [&](const Backends& chosen) {
    return with_context("cannot verify",
                        [&] { return verify_build(build, {chosen, step.threads}, options); });
  };
  // The tuned kernels are far faster, but only `reference` may blame a pass. Its rounding is also
  // what a tighter tolerance asks about.
  const bool is_strict = options.tolerance < VerifyOptions().tolerance;
  Verdict verdict = is_strict ? Verdict() : verify_on(backends.exact());
  if (is_strict || verdict.miscompile || !verdict.amplified.empty())
    verdict = verify_on(backends.preferring("reference"));
  if (verdict.miscompile) report_miscompile(*verdict.miscompile, step);
  if (!verdict.amplified.empty()) {
    reporter.warn(concat("the model amplifies the rounding of ", first_names(verdict.amplified),
                         " past the tolerance, though each of these is right in itself"));
  }
  const auto altering =
      std::ranges::count(build.rewrites, true, [](const Rewrite& it) { return it.pass->alters; });
  if (altering > 0 && altering == std::ssize(build.rewrites)) {
    return reporter.info("nothing is left to verify: each rewrite made a change on purpose");
  }
  reporter.info(concat("verified on ", options.inputs ? "the given" : "seeded",
                       " data: the largest error is ", verdict.largest_error,
                       " of an output's magnitude",
                       altering > 0 ? ", apart from the changes made on purpose" : ""));
}

}  // namespace

void run_optimize(const Step& step, const Backends& backends, Reporter& reporter) {
  optimize_with(chosen_passes(step.options), step, backends, reporter);
}

void optimize_with(std::span<const Pass> passes, const Step& step, const Backends& backends,
                   Reporter& reporter) {
  const Options& options = step.options;
  const bool verifies = options.has("verify") || !input_files(step, "verify_input").empty();
  if (options.has("tolerance") && !verifies)
    fail_as(ErrorKind::kUsage, "--tolerance needs --verify");
  if (options.has("dump_format") && !options.has("dump_after")) {
    fail_as(ErrorKind::kUsage, "--dump_format needs --dump_after");
  }
  if (passes.empty()) reporter.info("no pass is chosen, so only dead code goes; try --auto");

  const InputFile& file = input_file(step, "input_path");
  Model model = load_model(file, reporter);
  if (options.has("generate_profile_data")) start_origins(model);
  if (options.has("change_outputs")) {
    with_context("--change_outputs",
                 [&] { change_outputs(model, comma_list(options.text("change_outputs"))); });
    reporter.info("change_outputs (changes the interface on purpose)");
  }
  const OperatorCounts before = count_operators(model);
  // Only these two make the rewrites anew.
  const Model original = verifies || options.has("dump_after") ? model.clone() : Model();
  const RewriteReport report = with_context(file.name, [&] { return apply_passes(model, passes); });
  const Build build{original, passes, report.rewrites, model};
  report_rewrites(report, reporter);
  report_counts(before, count_operators(model), reporter);
  for (const std::string_view pass : passes_under(options, "explain"))
    explain(pass, build, report, reporter);
  for (const std::string_view pass : passes_under(options, "dump_after"))
    dump_after(pass, build, step, reporter);
  if (verifies) verify_or_fail(build, step, backends, reporter);
  save_model(std::move(model), step);
}

}  // namespace oned
