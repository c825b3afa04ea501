#include "client/compile_commands.h"

#include <iomanip>
#include <nlohmann/json.hpp>

#include "client/driver_search.h"
#include "client/local_programs.h"
#include "client/step_answer.h"
#include "client/steps.h"
#include "core/base/table.h"
#include "core/options/plan_cfg.h"
#include "core/options/shell_quoting.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr double kLargeError = 0.1;

ModelSurvey survey_model(const Query& query) {
  const Invocation step = survey_step(query.arguments);
  Connection daemon = query.daemon();
  const Json answer = answer_of(step, daemon, query.reporter);
  return {answer.at("importer"),        answer.at("is_quantized"), answer.at("obstacle"),
          answer.at("seeding_failure"), answer.at("open_inputs"),  answer.at("input_count"),
          answer.at("has_attention")};
}

/// No step makes the folder for its output file.
void create_folder(const CompilePlan& plan) {
  std::error_code error;
  create_directories(user_path(plan.folder / "."), error);
  if (!error) return;
  fail_as(ErrorKind::kBadConfig, "cannot create the folder ", plan.folder.string(), ": ",
          error.message());
}

/// The start of a command that reaches the same daemon.
std::string onecc_line(const Query& query) {
  const std::string server = query.arguments.one("server");
  return server.empty() ? "onecc " : concat("onecc --server ", shell_quoted(server), ' ');
}

std::string path_word(const fs::path& path) {
  const fs::path plain = path.native().starts_with('~') ? user_path(path) : path;
  return shell_quoted((plain.native().starts_with('-') ? "." / plain : plain).native());
}

void run_steps(const CompilePlan& plan, const Query& query) {
  for (const PlannedStep& planned : plan.steps) {
    Invocation step = planned.invocation();
    for (const char* control : {"no_cache", "explain_cache"}) {
      if (query.arguments.has(control))
        step.arguments.switch_on(*step.command->find_control(control));
    }
    query.reporter.info(concat("== ", step.command->typed));
    run_on_daemon(step, query.locator, query.arguments.has("verbose"));
  }
}

/// The package is made by now, so a model that does not run leaves only its figures empty.
Json measure(const CompilePlan& plan, const Query& query) {
  query.reporter.info("== measuring");
  try {
    Connection daemon = query.daemon();
    return answer_of(measuring_step(plan), daemon, query.reporter);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    query.reporter.warn(concat("error and latency are unknown: ", error.what()));
    return {};
  }
}

Json make_report(const CompilePlan& plan, const Json& measured) {
  Json stages = Json::array();
  for (const auto& [name, path] : {std::pair("imported", plan.imported),
                                   {"optimized", plan.optimized},
                                   {"quantized", plan.quantized}}) {
    if (path.empty()) continue;
    Json stage = {{"name", name},
                  {"path", path.string()},
                  {"bytes", file_size(user_path(path))},
                  {"error", nullptr},
                  {"latency_ms", nullptr}};
    if (!measured.is_null()) stage.update(measured.at("stages").at(stages.size()));
    stages.push_back(std::move(stage));
  }
  const auto figure = [&](const char* key) {
    return measured.is_null() ? Json() : measured.at(key);
  };
  return {{"package", plan.package.string()},
          {"stages", stages},
          {"samples", figure("samples")},
          {"input_shapes", figure("input_shapes")}};
}

std::string next_command(const CompilePlan& plan, const ModelSurvey& survey, const Query& query) {
  if (!survey.obstacle.empty()) return concat(onecc_line(query), "check ", path_word(plan.package));
  std::string line = concat(onecc_line(query), "infer ", path_word(plan.package));
  for (size_t i = 0; i < survey.input_count; ++i) line += concat(" --input input_", i, ".npy");
  return line + " --output_dir results";
}

std::string report_text(const Json& report, bool may_quantize) {
  std::vector<std::vector<std::string>> rows = {{"stage", "bytes", "error", "latency", "file"}};
  for (const Json& stage : report["stages"]) {
    const bool is_measured = !stage["error"].is_null();
    rows.push_back(
        {stage["name"], stage["bytes"].dump(),
         is_measured ? concat(std::setprecision(3), 100 * stage["error"].get<double>(), '%') : "-",
         is_measured ? with_decimals(stage["latency_ms"], 3) + " ms" : "-", stage["path"]});
  }
  std::string text = table_text(rows, "lrrrl") + '\n';
  if (!report["samples"].is_null()) {
    text += concat(
        "Error is the worst output's relative RMS distance from the imported model's, on ",
        report["samples"] == 0 ? "seeded data" : report["samples"].dump() + " of the samples",
        ".\nLatency is the median on one of the daemon's threads, for inputs of ",
        join(report["input_shapes"].get<std::vector<std::string>>()), ".\n");
  }
  const Json& last = report["stages"].back();
  if (last["name"] == "quantized" && last["error"] > kLargeError)
    text += "That error is large: try more samples, --refine or --min_cosine 0.99.\n";
  if (may_quantize) text += "With real samples, -d DATA also quantizes the model.\n";
  return text + table_text({{"package: " + report["package"].get<std::string>()},
                            {"next: " + report["next"].get<std::string>()}},
                           "l");
}

/// Only a file that the user names is replaced.
fs::path cfg_path(const Arguments& arguments) {
  const bool is_named = arguments.has("output_path");
  fs::path written = is_named ? arguments.one("output_path") : model_stem(arguments) + ".cfg";
  const fs::path path = user_path(written);
  require_apart_from_inputs(written, arguments);
  if (!is_named && exists(symlink_status(path))) {
    fail_as(ErrorKind::kUsage, written.string(), " exists; to replace it, give -o ",
            path_word(written));
  }
  const auto refuse = [&](const std::string& cause) {
    fail_as(ErrorKind::kBadConfig, "cannot write ", written.string(), ": ", cause);
  };
  if (!written.has_filename() || (exists(path) && !is_regular_file(path)))
    refuse("it is not a regular file");
  if (!is_directory(path.parent_path()))
    refuse("the folder " + path.parent_path().string() + " does not exist");
  return written;
}

/// BACKEND-init with the words after `--`, or nothing: few vendors have one.
std::vector<std::string> init_driver(const Arguments& arguments) {
  if (!arguments.has("backend")) return {};
  const std::string name = arguments.one("backend") + "-init";
  const Environment environment = environment_of_this_process();
  std::vector<std::string> words = arguments.driver_words;
  if (const auto program = find_driver_here(name, environment)) {
    words.insert(words.begin(), *program);
  } else if (!words.empty()) {
    fail_as(ErrorKind::kBadConfig, "there is no driver ", name, ". It was looked for",
            driver_places(environment));
  }
  return words;
}

}  // namespace

void compile_model(const Query& query) {
  const ModelSurvey survey = survey_model(query);
  const CompilePlan plan = plan_compilation(query.arguments, survey);
  for (const std::string& warning : plan.warnings) query.reporter.warn(warning);
  create_folder(plan);
  run_steps(plan, query);

  Json report = make_report(plan, survey.obstacle.empty() ? measure(plan, query) : Json());
  report["next"] = next_command(plan, survey, query);
  const bool may_quantize =
      plan.quantized.empty() && !survey.is_quantized && survey.obstacle.empty();
  query.reporter.print(query.arguments.has("json") ? printed_json(report)
                                                   : report_text(report, may_quantize));
}

void write_cfg(const Query& query) {
  const CompilePlan plan = plan_compilation(query.arguments, survey_model(query));
  const fs::path cfg = cfg_path(query.arguments);
  const std::string text = cfg_text(plan);
  const std::vector<std::string> driver = init_driver(query.arguments);
  for (const std::string& warning : plan.warnings) query.reporter.warn(warning);
  create_folder(plan);
  write_file(weakly_canonical(user_path(cfg)), text);
  if (!driver.empty()) run_here(driver, environment_of_this_process());
  query.reporter.print(table_text(
      {{"wrote " + cfg.string()}, {concat("next: ", onecc_line(query), "-C ", path_word(cfg))}},
      "l"));
}

}  // namespace oned
