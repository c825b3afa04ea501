#include "client/nnfw/recorded_ranges.h"

#include <fstream>
#include <iomanip>

#include "core/base/digest.h"
#include "core/base/file.h"
#include "core/quantize/extremes.h"
#include "core/quantize/quantizer.h"

namespace oned::nnfw {
namespace {

namespace fs = std::filesystem;

constexpr char kFile[] = "minmax.txt";

/// The format's version, and what tells the model from others.
std::string heading_of(const Model& model) {
  Sha256 hash;
  for (const Graph& graph : model.graphs) {
    for (const Value& value : graph.values()) {
      hash.update(value.name);
      if (value.data) hash.update(value.data->span());
    }
  }
  return "oned minmax 1 " + hash.finish();
}

/// Reads the first line.
bool is_about(const Model& model, std::istream& file) {
  std::string heading;
  return std::getline(file, heading) && heading == heading_of(model);
}

/// By the tensor's name, one for each run.
std::map<std::string, std::vector<FloatRange>> read_ranges(const Model& model,
                                                           const fs::path& path) {
  std::ifstream file(path);
  require(is_about(model, file), path.string(),
          " has no ranges of this model; run it with NNFW_RUN_CONFIG_DUMP_MINMAX first");
  std::map<std::string, std::vector<FloatRange>> ranges;
  std::string name;
  for (FloatRange range; file >> range.min >> range.max >> std::quoted(name);)
    ranges[name].push_back(range);
  require(file.eof() && !ranges.empty(), path.string(), " is damaged, or has no ranges");
  return ranges;
}

}  // namespace

RangeRecorder::RangeRecorder(const Model& model, const Backends& backends,
                             const fs::path& workspace)
    : file_(workspace / kFile),
      session_(std::make_shared<Program>(model, backends, ProgramOptions{.observable = true})) {
  if (std::ifstream old(file_); !is_about(model, old)) write_file(file_, heading_of(model) + '\n');
}

void RangeRecorder::record(int graph, std::span<const TensorView> inputs) {
  std::map<std::string, FloatRange> ranges;
  session_.select(graph);
  session_.run(inputs, [&](const Value& value, const TensorView& elements) {
    if (elements.dtype() != DType::kFloat32) return;
    const FloatRange range = extremes(elements.as<float>());
    if (!std::isfinite(range.min) || !std::isfinite(range.max)) return;
    FloatRange& known = ranges.try_emplace(value.name, range).first->second;
    known = hull(known, range);
  });
  std::string lines;
  for (const auto& [name, range] : ranges) {
    lines += concat(std::setprecision(9), range.min, ' ', range.max, ' ', std::quoted(name), '\n');
  }
  std::ofstream file(file_, std::ios::app);
  require(static_cast<bool>(file << lines << std::flush), "cannot write ", file_.string());
}

Model quantized(const Model& model, std::string_view scheme, const fs::path& workspace,
                const Backends& backends, Reporter& reporter) {
  const Precision precision = Precision::of(scheme_named(scheme), Granularity::kChannel);
  Quantizer quantizer(model,
                      {.precisions = {.base = precision, .float_fallback = true},
                       .input_types = {DType::kFloat32},
                       .output_types = {DType::kFloat32}},
                      {{backends.exact()}, reporter});
  if (quantizer.needs_calibration()) {
    const std::map ranges = read_ranges(model, workspace / kFile);
    for (const Value* value : float_activations(quantizer.floats().model())) {
      const auto recorded = ranges.find(value->name);
      if (recorded == ranges.end() || quantizer.floats().is_masked(value)) continue;
      quantizer.recipe.ranges[value] = Percentiles()(recorded->second);
    }
    drop_unreached(quantizer.recipe, quantizer.floats(), reporter);
  }
  return quantizer.finish().model;
}

}  // namespace oned::nnfw
