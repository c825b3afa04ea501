#include "core/pipeline/eval_step.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/formats/npy.h"
#include "core/ops/decoding.h"
#include "core/ops/elements.h"
#include "core/pipeline/calibration_data.h"
#include "core/pipeline/report.h"
#include "core/pipeline/run_options.h"
#include "core/pipeline/scoring.h"
#include "core/pipeline/step_host.h"
#include "core/runtime/session.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

/// A quantized input takes real numbers too, so that one data set serves a model in all its forms.
Tensor for_input(const Tensor& given, const Value& input, bool may_cast) {
  if (given.type.is_quantized()) return given;  // It was made of an image for this input.
  const DType from = given.type.dtype, to = input.dtype();
  const bool is_real = input.type.is_quantized() || is_float(to);
  const bool quantizes = from == DType::kFloat32 && input.type.is_quantized();
  const bool casts = may_cast && (from != to || input.type.is_quantized()) &&
                     (is_integer(from) || is_float(from)) && (is_real || is_integer(to));
  if (!quantizes && !casts) return given;

  const TensorType type{to, given.type.shape, input.type.quantization};
  if (type.shape.conflicts_with(input.shape())) return {type};
  Buffer elements(type.bytes());
  const MutableTensorView view(type, elements.as<std::byte>());
  for (int64_t i = 0, count = type.elements(); i < count; ++i) {
    const double number = number_at(given.view(), i);
    if (is_real) {
      set_real(view, i, static_cast<float>(number));
      continue;
    }
    const auto [min, max] = integer_range(to);
    require(number == std::round(number) && static_cast<double>(min) <= number &&
                number < static_cast<double>(max) + 1,
            "input ", describe(input), " cannot hold ", number);
    set_number(view, i, number);
  }
  return {type, std::move(elements).freeze()};
}

std::vector<Tensor> for_inputs(std::vector<Tensor> sample, const Graph& graph, bool may_cast) {
  std::vector<TensorType> types;
  for (size_t i = 0; i < sample.size(); ++i) {
    if (i < graph.inputs().size()) {
      const Value& input = *graph.inputs()[i];
      sample[i] = for_input(sample[i], input, may_cast);
      require(may_cast || sample[i].type.dtype == input.dtype(), "input ", describe(input),
              " is given ", sample[i].type.dtype, "; --cast_data converts the numbers");
    }
    types.push_back(sample[i].type);
  }
  require_fit(graph, types);
  return sample;
}

void save_as_reals(const fs::path& folder, std::span<const TensorView> outputs) {
  fs::create_directories(folder);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const fs::path path = folder / concat("output_", i, ".npy");
    if (!outputs[i].type().is_quantized()) {
      write_npy(path, outputs[i]);
      continue;
    }
    std::vector<float> reals(outputs[i].elements());
    decode_reals(outputs[i], reals);
    write_npy(path, Tensor::of(outputs[i].dims(), reals).view());
  }
}

void report(const std::vector<Metric>& metrics, int64_t samples, const Step& step,
            Reporter& reporter) {
  const Options& options = step.options;
  const Metric& score = metrics.front();
  if (step.host != nullptr && !std::isnan(score.value))
    step.host->note_figures({{"score", score.value}}, "");
  Json json = {{"samples", samples}, {"metric", score.name}, {"score", score.value}};
  std::vector<std::vector<std::string>> rows = {{"samples", concat(samples)}};
  for (const auto& [name, value] : metrics) {
    json["metrics"][name] = value;
    rows.push_back({name, std::isnan(value) ? "-" : with_decimals(value, 4)});
  }
  reporter.print(options.has("json") ? json_text(json) : table_text(rows, "lr"));
  if (options.has("min_score") && !(score.value >= options.real("min_score"))) {
    fail_as(ErrorKind::kCheckFailed, score.name, " is ", score.value, ", and --min_score is ",
            options.real("min_score"));
  }
}

}  // namespace

void run_eval(const Step& step, const Backends& backends, Reporter& reporter) {
  const Options& options = step.options;
  const bool saves = options.has("output_dir");
  if (input_files(step, "labels").empty() &&
      (!saves || options.has("min_score") || options.has("json"))) {
    fail_as(ErrorKind::kUsage, saves ? "--json and --min_score need --labels"
                                     : "give --labels, --script or --output_dir");
  }
  const ModelToRun model(step, backends, reporter);
  const Graph& graph = *model.entry.graph;
  ImageFiles images(step, input_file(step, "model"), reporter);
  const Samples samples =
      open_samples(input_files(step, "input_data"), options.text("input_data_format"), graph,
                   images, &model.entry);
  images.warn_if_idle();
  const int64_t count = std::ssize(samples.names);
  const std::unique_ptr<Scorer> scorer = open_scorer(step, model.entry, count);

  Session session(model.compile());
  for (int64_t i = 0; i < count; ++i) {
    if (!options.has("carry_state")) session.reset();
    with_context(samples.names[i], [&] {
      const std::vector<Tensor> inputs =
          for_inputs(samples.read(i), graph, options.has("cast_data"));
      const std::span<const TensorView> outputs = session.run(views_of(inputs));
      if (scorer) scorer->add(i, outputs);
      if (saves) save_as_reals(step.outputs / "output_dir" / concat(i), outputs);
    });
    reporter.progress("evaluating", i + 1, count);
  }
  if (scorer) report(scorer->metrics(), count, step, reporter);
}

}  // namespace oned
