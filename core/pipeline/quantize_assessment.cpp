#include "core/pipeline/quantize_assessment.h"

#include <chrono>

#include "core/base/file.h"
#include "core/pipeline/quantize_report.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

struct PrintedMetric {
  std::string_view flag;
  std::string_view heading;
  std::string_view label;
  double Deviation::* value;
  int64_t least_elements = 0;
  std::string_view unit;
};

constexpr PrintedMetric kMetrics[] = {
    {"print_mae", "Mean Absolute Error (MAE)", "MAE", &Deviation::mae},
    {"print_mape", "Mean Absolute Percentage Error (MAPE)", "MAPE", &Deviation::mape, 0, "%"},
    {"print_mpeir", "Mean Peak Error to Interval Ratio (MPEIR)", "MPEIR", &Deviation::mpeir},
    {"print_mse", "Mean Squared Error (MSE)", "MSE", &Deviation::mse},
    {"print_top1_match", "Ratio of matched Top-1 results", "Mean Top-1 match ratio",
     &Deviation::top1_match, 1},
    {"print_top5_match", "Ratio of matched Top-5 results", "Mean Top-5 match ratio",
     &Deviation::top5_match, 5},
};

/// The models take turns, so that a busy machine slows both alike.
QuantizeReport::Change<double> median_latencies(const Model& before, const Model& after,
                                                std::span<const Tensor> inputs,
                                                const Backends& backends) {
  using Clock = std::chrono::steady_clock;
  Session sessions[] = {Session(std::make_shared<const Program>(before, backends)),
                        Session(std::make_shared<const Program>(after, backends))};
  const std::vector<TensorView> views = views_of(inputs);
  std::vector<double> times[2];
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(500);
  while (times[0].size() < 5 || (times[0].size() < 500 && Clock::now() < end)) {
    for (int i = 0; i < 2; ++i) {
      const Clock::time_point start = Clock::now();
      sessions[i].run(views);
      times[i].push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
  }
  for (std::vector<double>& all : times) std::ranges::sort(all);
  return {times[0][times[0].size() / 2], times[1][times[1].size() / 2]};
}

}  // namespace

void print_metrics(const Step& step, const Quantizer& quantizer, const Model& result,
                   const Samples& samples) {
  const Model& floats = quantizer.floats().model();
  const Judge judge(floats, samples, quantizer.bench());
  const Deviations deviations = judge.measure(result);
  const auto is_asked = [&](const PrintedMetric& it) { return step.options.has(it.flag); };
  const bool asks_any = std::ranges::any_of(kMetrics, is_asked);
  for (const PrintedMetric& metric : kMetrics) {
    if (asks_any ? !is_asked(metric) : metric.value != &Deviation::mae) continue;
    std::vector<std::vector<std::string>> lines = {{std::string(metric.heading)}};
    for (size_t i = 0; i < deviations.size(); ++i) {
      if (judge.expected()[0][i].type.elements() < metric.least_elements) continue;
      lines.push_back({concat(metric.label, " for ", floats.main().outputs()[i]->name, " is ",
                              mean_of(deviations[i], metric.value), metric.unit)});
    }
    quantizer.bench().reporter.print(table_text(lines, "l"));
  }
}

void write_report(const Step& step, const Quantizer& quantizer, const Lowered& result,
                  const Samples& samples, const Backends& backends) {
  constexpr int64_t kMaxSamples = 100;
  const Samples some = samples.at_most(kMaxSamples);
  const Model& floats = quantizer.floats().model();
  const InputFile& input = input_file(step, "input_path");
  const QuantizeReport report{
      .model = fs::path(input.name).filename(),
      .samples = some.count(),
      .bytes = {static_cast<int64_t>(file_size(input.path)),
                static_cast<int64_t>(file_size(step.outputs / "output_path"))},
      .latency_ms =
          median_latencies(floats, with_float_ports(result.model), some.read(0), backends),
      .outputs = floats.main().outputs(),
      .deviations = Judge(floats, some, quantizer.bench()).measure(result.model),
      .layers = analyze_layers(quantizer, result, some)};
  write_file(step.outputs / "report_json", report_json(report));
  if (step.options.has("report")) write_file(step.outputs / "report", report_html(report));
}

}  // namespace oned
