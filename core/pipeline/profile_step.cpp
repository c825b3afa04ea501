#include "core/pipeline/profile_step.h"

#include <chrono>
#include <fstream>

#include "core/pipeline/input_binding.h"
#include "core/pipeline/profile_report.h"
#include "core/pipeline/run_pictures.h"
#include "core/pipeline/scheduling.h"
#include "core/pipeline/step_host.h"
#include "core/pipeline/stored_tuning.h"
#include "core/pipeline/tuned_package.h"
#include "core/runtime/backend.h"

namespace oned {
namespace {

// Without --runs, as many as fill the budget.
constexpr double kBudgetMs = 1000;
constexpr double kMinRuns = 5;
constexpr double kMaxRuns = 1000;
constexpr int kWarmUpRuns = 2;
constexpr int64_t kMaxRunsPerOperator = 100;

using Clock = std::chrono::steady_clock;

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// Of this process, such as "VmRSS:".
int64_t memory_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word && word != field;) continue;
  status >> kibibytes;
  return kibibytes << 10;
}

/// Times a run as an application has it: from its inputs to its own copy of the outputs.
class RunTimer {
 public:
  RunTimer(Session& session, std::span<const TensorView> inputs)
      : session_(session), inputs_(inputs) {}

  double time_ms() {
    const auto start = Clock::now();
    const std::span<const TensorView> outputs = session_.run(inputs_);
    copies_.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      copies_[i].assign(outputs[i].span().begin(), outputs[i].span().end());
    }
    return ms_since(start);
  }

 private:
  Session& session_;
  std::span<const TensorView> inputs_;
  std::vector<std::vector<std::byte>> copies_;
};

std::vector<double> time_runs(RunTimer timer, const Options& options) {
  double warm_ms = 0;
  for (int run = 0; run < kWarmUpRuns; ++run) warm_ms = timer.time_ms();
  const auto fitting = static_cast<int64_t>(std::clamp(kBudgetMs / warm_ms, kMinRuns, kMaxRuns));
  std::vector<double> times(options.has("runs") ? options.integer("runs") : fitting);
  for (double& time : times) time = timer.time_ms();
  std::ranges::sort(times);
  return times;
}

/// What the times on record say of a task, by backend. They are those of its operators one by one.
std::map<std::string, double> predict(const TaskTime& task, const CostModel& costs,
                                      const Backends& backends) {
  std::map<std::string, double> predictions;
  if (task.calls == 0) return predictions;
  const auto add = [&](const std::string& backend, double us) {
    predictions[backend] += us * static_cast<double>(task.calls) / 1000;
  };
  if (task.keys.empty() && costs.times.knows(task.backend)) {
    add(task.backend, task.type == "UPLOAD"
                          ? costs.copy_us(costs.host, task.backend, task.copied_bytes)
                          : costs.copy_us(task.backend, costs.host, task.copied_bytes));
  }
  for (const Backends::Entry& backend : backends.all()) {
    const auto time = [&](const OperatorKey& key) { return costs.operator_us(backend.name, key); };
    if (!std::ranges::all_of(task.keys, [&](const auto& key) { return time(key).has_value(); }))
      continue;
    for (const OperatorKey& key : task.keys) add(backend.name, *time(key));
  }
  return predictions;
}

std::vector<Explanation> explain(const std::vector<TaskTime>& tasks, const ModelToRun& model,
                                 const CostModel& costs) {
  const std::map<const Node*, size_t> numbers = operator_numbers(model.loaded.model);
  std::vector<Explanation> explanations;
  for (const TaskTime& task : tasks) {
    Explanation& explanation = explanations.emplace_back();
    for (const Node* node : task.nodes) explanation.indices.push_back(numbers.at(node));
    explanation.predicted_ms = predict(task, costs, model.available);
    explanation.reason = task.keys.empty()      ? "its reader and its writer use different memories"
                         : task.calls == 0      ? "it has nothing to do"
                         : !task.reason.empty() ? task.reason
                                                : model.default_reason;
  }
  return explanations;
}

void note_latency(const Profile& profile, const ModelToRun& model, StepHost& host) {
  std::set<std::string> devices = {host_identity()};
  for (const auto& [node, backend] : model.placed)
    devices.insert(model.available.find(backend)->backend->identity());
  devices.erase("");
  const std::vector<double>& times = profile.sorted_ms;
  host.note_figures({{"median_ms", profile.median()},
                     {"min_ms", profile.min()},
                     {"spread_ms", times[times.size() * 3 / 4] - times[times.size() / 4]}},
                    concat(join(devices), ", ", model.conditions()));
}

}  // namespace

void run_profile(const Step& step, const Backends& backends, Reporter& reporter) {
  using enum ModelToRun::Trials;
  const int64_t idle_bytes = memory_bytes("VmRSS:");
  const auto start = Clock::now();
  ModelToRun model(step, backends, reporter);
  model.require_runnable();
  const double reading_ms = ms_since(start);
  if (step.options.has("save_package") && model.loaded.is_precompiled) {
    fail_as(ErrorKind::kUsage, "--save_package cannot save the precompiled members of ",
            model.name);
  }
  const std::vector<Tensor> tensors = given_or_seeded_inputs(step, model.entry, reporter);
  const std::vector<TensorView> inputs = views_of(tensors);

  const std::shared_ptr program = model.compile(inputs, model.run_alone() ? kYes : kNo);
  Session session(program);
  Profile profile{model.threads, model.settings.executor};
  profile.first_answer_ms = reading_ms + RunTimer(session, inputs).time_ms();
  profile.memory_bytes = memory_bytes("VmHWM:") - idle_bytes;
  const bool tunes = !step.options.has("no_tune");
  const Tuning tuning = tunes ? session.tune(inputs) : program->options().tuning;
  if (tunes && model.run_alone()) remember_tuning(step, tuning);
  profile.sorted_ms = time_runs({session, inputs}, step.options);
  if (step.host != nullptr && model.run_alone()) note_latency(profile, model, *step.host);
  const int64_t runs = std::min(std::ssize(profile.sorted_ms), kMaxRunsPerOperator);
  profile.tasks = session.time_tasks(inputs, static_cast<int>(runs));
  if (step.options.has("explain")) {
    profile.explanations = explain(profile.tasks, model, cost_model(model, step, reporter));
  }
  if (step.options.has("trace")) run_and_trace(step, session, inputs);
  draw_placement(step, model);
  if (step.options.has("save_package"))
    save_tuned_package(step.outputs / "save_package", model, tuning, input_file(step, "model"));
  reporter.print(step.options.has("json") ? profile_json(profile) : profile_table(profile));
}

}  // namespace oned
