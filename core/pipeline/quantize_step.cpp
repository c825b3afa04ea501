#include "core/pipeline/quantize_step.h"

#include <algorithm>
#include <sstream>

#include "core/formats/origins.h"
#include "core/pipeline/calibration_data.h"
#include "core/pipeline/step_files.h"
#include "core/quantize/quantizer.h"

namespace oned {
namespace {

DType to_dtype(std::string_view key, const std::string& name) {
  const std::optional<DType> dtype = dtype_from_name(name);
  if (!dtype) fail_as(ErrorKind::kUsage, "--", key, ": there is no type '", name, "'");
  return *dtype;
}

std::vector<DType> dtype_list(const Options& options, std::string_view key) {
  if (!options.has(key)) return {};
  std::string text = options.text(key);
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  std::vector<DType> types;
  for (std::string word; words >> word;) types.push_back(to_dtype(key, word));
  return types;
}

CalibrationOptions calibration_options(const Step& step) {
  const Options& options = step.options;
  if (options.text("mode") == "moving_average") {
    return {MovingAverage{options.integer("moving_avg_batch"), options.real("moving_avg_const")},
            step.threads};
  }
  return {Percentiles{options.real("min_percentile"), options.real("max_percentile")},
          step.threads};
}

QuantizeOptions quantize_options(const Step& step) {
  const Options& options = step.options;
  const bool per_channel = options.text("granularity") == "channel";
  return {.dtype = to_dtype("quantized_dtype", options.text("quantized_dtype")),
          .granularity = per_channel ? Granularity::kChannel : Granularity::kLayer,
          .calibration = calibration_options(step),
          .input_types = dtype_list(options, "input_type"),
          .output_types = dtype_list(options, "output_type"),
          .tf_style_max_pool = options.has("TF-style_maxpool"),
          .save_min_max = options.has("save_min_max")};
}

Samples calibration_samples(const Step& step, const Graph& graph, Reporter& reporter) {
  const std::span<const InputFile> files = input_files(step, "input_data");
  if (files.empty()) {
    reporter.warn(
        "there is no --input_data, so calibration uses random data: the result is unfit "
        "for judging accuracy");
    return random_samples(graph);
  }
  Samples samples = open_samples(files, step.options.text("input_data_format"), graph);
  reporter.info(concat("calibration samples in ", files[0].name, ": ", samples.names.size()));
  return samples;
}

}  // namespace

void run_quantize(const Step& step, const Backends& backends, Reporter& reporter) {
  const QuantizeOptions options = quantize_options(step);
  Model model = load_model(input_file(step, "input_path"), reporter);
  if (step.options.has("generate_profile_data")) start_origins(model);
  const Samples samples = calibration_samples(step, model.main(), reporter);
  save_model(quantize_model(model, samples, options, backends, reporter), step);
}

}  // namespace oned
