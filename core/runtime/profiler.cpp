#include "core/runtime/profiler.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <set>

#include "core/runtime/plan.h"
#include "core/runtime/session.h"

namespace oned {
namespace {

using Verdict = ExecTimes::Verdict;

template <class Work>
double time_ms(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> times) {
  const auto middle = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, middle);
  return *middle;
}

/// How many runs fill `budget_ms` if each takes `run_ms`.
int runs_within(double budget_ms, double run_ms, int least, int most) {
  return static_cast<int>(std::clamp<double>(budget_ms / std::max(run_ms, 1e-6), least, most));
}

/// A session that is tuned and warm.
class Runner {
 public:
  Runner(const Workload& workload, const std::string& backend, const ProgramOptions& options)
      : session(std::make_shared<Program>(workload.model, workload.backends.preferring(backend),
                                          options)),
        inputs_(workload.inputs) {
    if (workload.tunes) session.tune(inputs_);
    run_ms();
  }

  double run_ms() {
    session.reset();
    return time_ms([&] { session.run(inputs_); });
  }

  Session session;

 private:
  std::span<const TensorView> inputs_;
};

/// By size in bytes, the type of a tensor that the model's operators pass on.
using TensorsBySize = std::map<int64_t, TensorType>;

void note_tensors(const Plan& plan, TensorsBySize& tensors) {
  for (const Task& task : plan.tasks()) {
    if (task.device == nullptr) continue;
    for (const Value* output : task.outputs()) tensors.emplace(output->type.bytes(), output->type);
  }
}

void measure_copies(const Device& device, const std::string& name, const std::string& host,
                    const TensorsBySize& tensors, std::vector<ExecTimes::Sample>& samples) {
  constexpr int kRuns = 7;
  const std::unique_ptr<DeviceQueue> queue = device.open_queue();
  for (const auto& [bytes, type] : tensors) {
    const Buffer memory(bytes);
    const TensorView source(type, memory.as<const std::byte>());
    const MutableTensorView target(type, memory.as<std::byte>());
    const std::unique_ptr<DeviceBuffer> buffer = device.allocate(device.bytes_for(type));
    std::vector<double> up(kRuns), down(kRuns);
    for (int run = 0; run < kRuns; ++run) {
      up[run] = time_ms([&] {
        queue->upload(source, *buffer);
        queue->finish();
      });
      down[run] = time_ms([&] { queue->download(*buffer, target); });
    }
    samples.push_back({host, copy_key(name, bytes), 1000 * median(up)});
    samples.push_back({name, copy_key(host, bytes), 1000 * median(down)});
  }
}

/// Learns what HEFT would do with the segments of one run, which itself stays on the default.
class Scout : public Placer {
 public:
  explicit Scout(HeftPlacer heft) : heft_(std::move(heft)) {}

  Placement place(const PlacementRequest& request) const override {
    for (const auto& [node, choice] : heft_.place(request)) {
      placed[request.original(*node)] = choice.backend;
    }
    for (const auto& [backend, time] : heft_.forecast(request)) forecast[backend] += time;
    return {};
  }

  mutable std::map<const Node*, std::string> placed;
  mutable std::map<std::string, double> forecast;

 private:
  HeftPlacer heft_;
};

/// The runs alternate, so that all plans meet the same noise.
std::vector<double> race(std::deque<Runner>& runners) {
  constexpr double kBudgetMs = 1500, kTurnMs = 10;
  std::vector<std::vector<double>> times(runners.size());
  double spent_ms = 0;
  for (int round = 0; round < 5 || (round < 25 && spent_ms < kBudgetMs); ++round) {
    for (size_t i = 0; i < runners.size(); ++i) {
      const double cold_ms = runners[i].run_ms();  // The others have had the caches.
      const int runs = runs_within(kTurnMs, cold_ms, 1, 20);
      for (int run = 0; run < runs; ++run) times[i].push_back(runners[i].run_ms());
      spent_ms += cold_ms * (runs + 1);
    }
  }
  std::vector<double> medians(times.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

}  // namespace

std::vector<ExecTimes::Sample> measure_operators(const Workload& workload,
                                                 const std::string& backend) {
  constexpr double kBudgetMs = 500;
  TensorsBySize tensors;
  ProgramOptions options = workload.options;
  options.unfused = true;
  options.executor = ExecutorKind::kLinear;
  options.on_plan = [&](const Plan& plan) {
    note_tensors(plan, tensors);
    if (workload.options.on_plan) workload.options.on_plan(plan);
  };
  std::vector<ExecTimes::Sample> samples;
  {
    Runner runner(workload, backend, options);
    const int runs = runs_within(kBudgetMs, runner.run_ms(), 3, 50);
    for (const TaskTime& task : runner.session.time_tasks(workload.inputs, runs)) {
      if (task.keys.size() != 1 || task.calls == 0) continue;
      samples.push_back({task.backend, task.keys[0], 1000 * task.ms / task.calls});
    }
  }
  if (const Device* device = workload.backends.find(backend)->backend->device()) {
    measure_copies(*device, backend, workload.backends.entries().front().name, tensors, samples);
  }
  return samples;
}

std::vector<TaskTime> measure_variants(const Workload& workload, const std::string& backend,
                                       int runs) {
  constexpr double kBudgetMs = 300;
  ProgramOptions options = workload.options;
  options.unfused = true;
  Session session(
      std::make_shared<Program>(workload.model, workload.backends.preferring(backend), options));
  // A driver may compile a kernel at its first launch.
  double pass_ms = 0;
  for (const TaskTime& time : median_variant_times(session.trial(workload.inputs), 1))
    pass_ms += time.ms;
  return median_variant_times(session.trial(workload.inputs),
                              runs > 0 ? runs : runs_within(kBudgetMs, pass_ms, 3, 30));
}

std::shared_ptr<const Placer> placer_for(const Verdict& verdict, const Model& model,
                                         const std::string& reason) {
  if (verdict.operators.empty()) return nullptr;
  const std::vector<const Node*> operators = numbered_operators(model);
  auto placer = std::make_shared<RulePlacer>();
  for (const auto& [number, backend] : verdict.operators) {
    if (number < operators.size()) placer->by_operator[operators[number]] = {backend, reason};
  }
  return placer;
}

Verdict choose_plan(const Workload& workload, const CostModel& costs,
                    const std::vector<std::string>& candidates) {
  // Single operators are timed with a wait for the device after each, which overstates its time.
  constexpr double kHopeless = 3;
  constexpr double kMargin = 0.98;

  ProgramOptions options = workload.options;
  const auto scout = std::make_shared<Scout>(HeftPlacer(costs, candidates, {options.executor}));
  options.placer = scout;
  std::deque<Runner> runners;
  std::vector<Verdict> plans = {{costs.host}};
  runners.emplace_back(workload, costs.host, options);

  for (const auto& [backend, time] : scout->forecast) {
    if (backend == costs.host || time > kHopeless * scout->forecast[costs.host]) continue;
    plans.push_back({backend});
    runners.emplace_back(workload, backend, workload.options);
  }
  const size_t singles = plans.size();
  Verdict mixed = {costs.host};
  std::set<std::string> used;
  const std::vector<const Node*> operators = numbered_operators(workload.model);
  for (size_t number = 0; number < operators.size(); ++number) {
    const auto found = scout->placed.find(operators[number]);
    if (found == scout->placed.end()) continue;
    used.insert(found->second);
    if (found->second != costs.host) mixed.operators[number] = found->second;
  }
  if (used.size() > 1) {
    options.placer = placer_for(plans.emplace_back(mixed), workload.model, "");
    runners.emplace_back(workload, costs.host, options);
  }
  if (plans.size() == 1) return plans[0];

  const std::vector<double> times = race(runners);
  size_t winner = std::min_element(times.begin(), times.begin() + singles) - times.begin();
  if (times[winner] >= kMargin * times[0]) winner = 0;
  if (times.back() < kMargin * times[winner]) winner = times.size() - 1;
  Verdict verdict = plans[winner];
  for (size_t i = 0; i < plans.size(); ++i) {
    verdict.milliseconds[i < singles ? plans[i].backend : kMixedPlan] = times[i];
  }
  return verdict;
}

}  // namespace oned
