#include <chrono>
#include <list>
#include <nlohmann/json.hpp>

#include "core/pipeline/calibration_data.h"
#include "core/pipeline/compile_steps.h"
#include "core/pipeline/report.h"
#include "core/pipeline/step_files.h"
#include "core/pipeline/step_host.h"
#include "core/quantize/judge.h"

namespace oned {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kMaxSamples = 32;
constexpr size_t kMinRuns = 3, kMaxRuns = 200;
constexpr std::chrono::milliseconds kTimingBudget{500};

Samples samples_for(const Model& model, const Step& step, const Runner& runner,
                    ImageFiles& images) {
  const std::span<const InputFile> files = input_files(step, "input_data");
  if (files.empty()) {
    const std::vector<Tensor> inputs = seeded_sample(model, 0, runner).probe.inputs;
    return {{"seeded data"}, [inputs](int64_t) { return std::vector(inputs); }};
  }
  const EntryPoint entry(model, {});
  return open_samples(files, step.options.text("input_data_format"), model.main(), images, &entry)
      .at_most(kMaxSamples);
}

/// On one thread. The models take turns, so that a busy machine slows them alike.
std::vector<double> median_latencies(const std::vector<Model>& models,
                                     std::span<const Tensor> inputs, const Backends& backends) {
  const std::vector<TensorView> views = views_of(inputs);
  std::list<Session> sessions;
  for (const Model& model : models)
    sessions.emplace_back(std::make_shared<const Program>(model, backends)).run(views);
  std::vector<std::vector<double>> times(models.size());
  const Clock::time_point end = Clock::now() + kTimingBudget;
  while (times[0].size() < kMinRuns || (times[0].size() < kMaxRuns && Clock::now() < end)) {
    auto list = times.begin();
    for (Session& session : sessions) {
      const Clock::time_point start = Clock::now();
      session.run(views);
      (list++)->push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& list : times) {
    std::ranges::sort(list);
    medians.push_back(list[list.size() / 2]);
  }
  return medians;
}

/// Of the output that is off the most.
double error_of(const Deviations& outputs) {
  double worst = 0;
  for (const auto& output : outputs) worst = std::max(worst, mean_of(output, &Deviation::relative));
  return worst;
}

}  // namespace

void run_measure(const Step& step, const Backends& backends, Reporter& reporter) {
  std::vector<Model> models;
  for (const char* stage : {"model", "optimized", "quantized"}) {
    for (const InputFile& file : input_files(step, stage))
      models.push_back(load_model(file, reporter));
  }
  const Bench bench{{backends, step.threads}, reporter};
  ImageFiles images(step, input_file(step, "model"), reporter);
  const Samples samples = samples_for(models[0], step, bench.runner, images);
  const auto outputs = [&](const Model& model) { return outputs_of(model, samples, bench); };
  const Judge judge(models[0], samples, bench);
  Json stages = Json::array();
  stages.push_back({{"error", 0.0}});
  for (size_t i = 1; i < models.size(); ++i)
    stages.push_back({{"error", error_of(judge.compare(outputs(models[i])))}});

  if (step.host != nullptr && !step.host->wait_to_run_alone())
    reporter.warn("other jobs are running, so the latencies may be too high");
  const std::vector<Tensor> inputs = samples.read(0);
  const std::vector<double> latencies = median_latencies(models, inputs, backends);
  for (size_t i = 0; i < models.size(); ++i) stages[i]["latency_ms"] = latencies[i];

  Json shapes = Json::array();
  for (const Tensor& input : inputs) shapes.push_back(concat(input.type.shape));
  reporter.print(
      json_text({{"stages", stages},
                 {"samples", input_files(step, "input_data").empty() ? 0 : samples.count()},
                 {"input_shapes", shapes}}));
}

}  // namespace oned
