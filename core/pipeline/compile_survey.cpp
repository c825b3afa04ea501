#include <nlohmann/json.hpp>
#include <set>

#include "core/evaluate/probes.h"
#include "core/formats/zip.h"
#include "core/options/connections.h"
#include "core/pipeline/compile_steps.h"
#include "core/pipeline/entry_point.h"
#include "core/pipeline/importers.h"
#include "core/pipeline/report.h"
#include "core/pipeline/step_files.h"
#include "core/rewrite/node_queries.h"
#include "core/runtime/program.h"

namespace oned {
namespace {

/// Of a file that loads. Empty for a circle file.
std::string_view importer_of(const InputFile& file, const Step& step, Reporter& reporter) {
  if (Connections::are_in(file.name)) return "import";
  const bool is_folder = is_directory(file.path);
  const Bytes bytes = is_folder ? Bytes() : map_input(file);
  if (const Importer* importer = find_importer({file, bytes, step, reporter}))
    return importer->command;
  if (is_folder || is_zip(bytes)) return "import";
  return model_format(bytes) == ModelFormat::kTflite ? "import-tflite" : "";
}

bool is_quantized(const Model& model) {
  return std::ranges::any_of(model.graphs, [](const Graph& graph) {
    return std::ranges::any_of(graph.values(),
                               [](const Value& value) { return value.type.is_quantized(); });
  });
}

/// A softmax, and a product of two activations.
bool has_attention(const Graph& graph) {
  const auto is_softmax = [](const Node& node) { return is_among(node, {"SOFTMAX"}); };
  const auto mixes = [](const Node& node) {
    return is_among(node, {"BATCH_MATMUL"}) &&
           std::ranges::none_of(node.inputs(), &Value::is_constant);
  };
  return std::ranges::any_of(graph.nodes(), is_softmax) &&
         std::ranges::any_of(graph.nodes(), mixes);
}

/// Empty if it succeeds.
template <class Attempt>
std::string failure_of(const Attempt& attempt) {
  try {
    attempt();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

/// As verification does, on each signature.
void run_on_seeded_data(const Model& model, const Runner& runner) {
  std::set<int> entries = {0};
  for (const Signature& signature : model.signatures) entries.insert(signature.graph);
  for (const int entry : entries) seeded_sample(model, entry, runner);
}

}  // namespace

void run_survey(const Step& step, const Backends& backends, Reporter& reporter) {
  const InputFile& file = input_file(step, "model");
  const bool has_type = step.options.has("model_type");
  Step import = step;
  import.command = has_type ? "import-" + step.options.text("model_type") : "import";
  Reporter silent;  // The import itself will say the same.
  const Model model = load_with_settings(file, silent, import).model;
  const std::string_view importer = importer_of(file, import, silent);
  require(!has_type || importer == import.command, file.name, " is not what --model_type says");

  const std::string obstacle = failure_of([&] {
    for (const Graph& graph : model.graphs) require_runnable(graph);
  });
  const std::string seeding_failure = failure_of([&] {
    if (step.options.has("seeded_run")) run_on_seeded_data(model, {backends, step.threads});
  });
  Json open_inputs = Json::array();
  for (const Value* input : model.main().inputs()) {
    if (!input->shape().is_static()) open_inputs.push_back(describe(*input));
  }
  reporter.print(json_text({{"importer", importer},
                            {"is_quantized", is_quantized(model)},
                            {"obstacle", obstacle},
                            {"seeding_failure", seeding_failure},
                            {"open_inputs", open_inputs},
                            {"input_count", model.main().inputs().size()},
                            {"has_attention", std::ranges::any_of(model.graphs, has_attention)}}));
}

}  // namespace oned
