#include "core/pipeline/optimize_step.h"

#include "core/passes/registry.h"
#include "core/pipeline/step_files.h"
#include "core/rewrite/driver.h"

namespace oned {
namespace {

size_t operator_count(const Model& model) {
  size_t count = 0;
  for (const Graph& graph : model.graphs) count += graph.nodes().size();
  return count;
}

}  // namespace

void run_optimize(const Step& step, const Backends&, Reporter& reporter) {
  std::vector<std::string_view> names;
  for (const Pass& pass : all_passes()) {
    if (step.options.has(pass.name)) names.push_back(pass.name);
  }
  const std::vector<Pass> passes = select_passes(names, step.options.has("auto"));
  if (passes.empty()) reporter.info("no pass is chosen, so only dead code goes; try --auto");

  const InputFile& file = input_file(step, "input_path");
  Model model = load_model(file, reporter);
  const size_t before = operator_count(model);
  const RewriteReport report = with_context(file.name, [&] { return apply_passes(model, passes); });
  for (const auto& [pass, node, reason] : report.declines) {
    reporter.detail(concat(pass, " left ", node, ": ", reason));
  }
  for (const auto& [pass, count] : report.fired) reporter.info(concat(pass, ": ", count));
  reporter.info(concat("operators: ", before, " before, ", operator_count(model), " after"));
  save_model(model, step);
}

}  // namespace oned
