#include "core/pipeline/profile_step.h"

#include <chrono>
#include <nlohmann/json.hpp>

#include "core/pipeline/input_binding.h"
#include "core/pipeline/report.h"
#include "core/pipeline/run_options.h"
#include "core/pipeline/step_files.h"
#include "core/runtime/session.h"

namespace oned {
namespace {

// Without --runs, as many as fill the budget.
constexpr double kBudgetMs = 1000;
constexpr double kMinRuns = 5;
constexpr double kMaxRuns = 1000;
constexpr int kWarmUpRuns = 2;
constexpr int64_t kMaxRunsPerOperator = 100;

struct Profile {
  int threads = 1;
  std::vector<double> sorted_ms;
  std::vector<TaskTime> tasks;

  double min() const { return sorted_ms.front(); }
  double median() const {
    return (sorted_ms[(sorted_ms.size() - 1) / 2] + sorted_ms[sorted_ms.size() / 2]) / 2;
  }
  /// The least time that 99% of the runs stay within.
  double p99() const { return sorted_ms[divide_up(sorted_ms.size() * 99, 100) - 1]; }
};

/// Times a run as an application has it: from its inputs to its own copy of the outputs.
class RunTimer {
 public:
  RunTimer(Session& session, std::span<const TensorView> inputs)
      : session_(session), inputs_(inputs) {}

  double time_ms() {
    const auto start = std::chrono::steady_clock::now();
    const std::span<const TensorView> outputs = session_.run(inputs_);
    copies_.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      copies_[i].assign(outputs[i].span().begin(), outputs[i].span().end());
    }
    const auto end = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::milli>(end - start).count();
  }

 private:
  Session& session_;
  std::span<const TensorView> inputs_;
  std::vector<std::vector<std::byte>> copies_;
};

std::vector<Tensor> inputs_for(const Step& step, const EntryPoint& entry, Reporter& reporter) {
  const std::span<const InputFile> files = input_files(step, "input");
  if (!files.empty()) return bind_inputs(entry, files);
  for (const Value* input : entry.graph->inputs()) {
    require(input->shape().has_rank(), "input '", input->name,
            "' is of unknown rank, so it needs an --input FILE");
    if (input->shape().is_static()) continue;
    reporter.warn(concat("the unknown sizes of input '", input->name, "' ", input->shape(),
                         " are taken as 1; --input gives others"));
  }
  return random_inputs(*entry.graph);
}

std::vector<double> time_runs(RunTimer timer, const Options& options) {
  double warm_ms = 0;
  for (int run = 0; run < kWarmUpRuns; ++run) warm_ms = timer.time_ms();
  const auto fitting = static_cast<int64_t>(std::clamp(kBudgetMs / warm_ms, kMinRuns, kMaxRuns));
  std::vector<double> times(options.has("runs") ? options.integer("runs") : fitting);
  for (double& time : times) time = timer.time_ms();
  std::ranges::sort(times);
  return times;
}

Json to_json(const Profile& profile) {
  Json operators = Json::array();
  for (const TaskTime& task : profile.tasks) {
    operators.push_back({{"name", task.name},
                         {"type", task.type},
                         {"backend", task.backend},
                         {"kernel", task.kernel},
                         {"ms", task.ms}});
  }
  return {{"latency_ms",
           {{"min", profile.min()}, {"median", profile.median()}, {"p99", profile.p99()}}},
          {"runs", profile.sorted_ms.size()},
          {"threads", profile.threads},
          {"operators", operators}};
}

std::string to_table(const Profile& profile) {
  constexpr int kDecimals = 4;
  constexpr size_t kNameWidth = 48;  // Converters join the names of all the operators they fuse.
  double total_ms = 0;
  for (const TaskTime& task : profile.tasks) total_ms += task.ms;
  std::vector<std::vector<std::string>> rows = {
      {"ms", "share", "type", "backend", "kernel", "name"}};
  for (const TaskTime& task : profile.tasks) {
    const double share = total_ms > 0 ? 100 * task.ms / total_ms : 0;
    rows.push_back(
        {with_decimals(task.ms, kDecimals), with_decimals(share, 1) + '%', task.type, task.backend,
         task.kernel,
         task.name.size() > kNameWidth ? task.name.substr(0, kNameWidth) + "..." : task.name});
  }
  return concat(table_text(rows, "rrllll"), "\nlatency: median ",
                with_decimals(profile.median(), kDecimals), " ms, min ",
                with_decimals(profile.min(), kDecimals), " ms, p99 ",
                with_decimals(profile.p99(), kDecimals), " ms (runs: ", profile.sorted_ms.size(),
                ", threads: ", profile.threads, ")\n");
}

}  // namespace

void run_profile(const Step& step, const Backends& backends, Reporter& reporter) {
  const ModelToRun model(step, backends, reporter);
  const std::shared_ptr<const Program> program = model.compile();
  const std::vector<Tensor> tensors = inputs_for(step, model.entry, reporter);
  const std::vector<TensorView> inputs = views_of(tensors);

  Session session(program);
  if (!step.options.has("no_tune")) session.tune(inputs);
  Profile profile{program->options().threads, time_runs({session, inputs}, step.options)};
  const int64_t runs = std::min(std::ssize(profile.sorted_ms), kMaxRunsPerOperator);
  profile.tasks = session.time_tasks(inputs, static_cast<int>(runs));
  reporter.print(step.options.has("json") ? json_text(to_json(profile)) : to_table(profile));
}

}  // namespace oned
