#include "core/runtime/task_timing.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "core/runtime/executor.h"
#include "core/runtime/interpreter.h"

namespace oned {
namespace {

using Samples = std::vector<double>;

double time_ms(Executor& executor, size_t task) {
  if (executor.kernel(task) == nullptr) return 0;
  const auto start = std::chrono::steady_clock::now();
  executor.run(task, task + 1);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(Samples samples) {
  if (samples.empty()) return std::numeric_limits<double>::infinity();
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

/// Sums the times of a task over the plans and the iterations of one run.
class TimeSheet {
 public:
  void add(Executor& executor, size_t index, size_t variant, size_t turn) {
    const Plan& plan = executor.plan();
    const Task& task = plan.tasks()[index];
    const auto [place, is_new] = places_.try_emplace(identity(plan, task), rows_.size());
    if (is_new) rows_.emplace_back();
    std::vector<Row>& variants = rows_[place->second];
    if (variants.size() <= variant) variants.resize(variant + 1);
    Row& row = variants[variant];
    const Kernel* kernel = executor.kernel(index);
    if (row.ms.empty() || (kernel != nullptr && row.calls == 0)) {
      row.time = describe_task(plan, index);
      row.time.kernel = kernel != nullptr ? kernel->name() : "none";
    }
    row.calls += kernel != nullptr;
    row.ms[turn] += time_ms(executor, index);
  }

  std::vector<TaskTime> medians() && {
    std::vector<TaskTime> report;
    for (std::vector<Row>& variants : rows_) {
      for (Row& row : variants) {
        if (row.ms.empty()) continue;
        Samples samples;
        for (const auto& [turn, ms] : row.ms) samples.push_back(ms);
        row.time.ms = median(samples);
        row.time.calls = divide_up(row.calls, std::ssize(samples));
        report.push_back(std::move(row.time));
      }
    }
    return report;
  }

 private:
  struct Row {
    TaskTime time;
    int64_t calls = 0;
    /// By turn.
    std::map<size_t, double> ms;
  };
  using Identity = std::tuple<const Value*, size_t, TaskKind, std::string>;

  /// A task goes by its output in the model, or if it has none, by its last input.
  static Identity identity(const Plan& plan, const Task& task) {
    if (task.is_copy()) return {&plan.original(task.copied()), 1, task.kind, task.backend};
    const Node& node = task.last_node();
    const bool has_mark =
        !node.outputs().empty() || (!node.inputs().empty() && node.inputs().back());
    if (!has_mark) return {nullptr, 0, TaskKind::kOperators, task.backend};
    const Value& mark = node.outputs().empty() ? *node.inputs().back() : *node.output();
    return {&plan.original(mark), node.outputs().size(), TaskKind::kOperators, task.backend};
  }

  std::map<Identity, size_t> places_;
  /// By task, then by variant.
  std::vector<std::vector<Row>> rows_;
};

}  // namespace

TaskTime describe_task(const Plan& plan, size_t index) {
  const Task& task = plan.tasks()[index];
  TaskTime time = {.backend = task.backend, .reason = task.reason};
  if (task.is_copy()) {
    time.name = task.copied().name;
    time.type = task.kind == TaskKind::kUpload ? "UPLOAD" : "DOWNLOAD";
    time.copied_bytes = task.copied().type.bytes();
    return time;
  }
  time.name = task.last_node().name();
  if (task.fallback)
    time.reason = concat("not on ", task.fallback->wanted, ": ", task.fallback->why);
  for (const Node* node : task.claim.nodes) {
    time.type += concat(time.type.empty() ? "" : "+", node->op.name());
    time.keys.push_back(key_of(*node));
    if (const Node* original = plan.original(*node)) time.nodes.push_back(original);
  }
  return time;
}

Tuning tune_variants(const WatchedRun& run) {
  constexpr size_t kRounds = 7;
  // By task, then by variant.
  std::map<TuningKey, std::vector<Samples>> samples;
  size_t turn = 0, most = 1;
  const auto try_variants = [&](Executor& executor) {
    const std::span<const Task> tasks = executor.plan().tasks();
    // Worked out first, since helpers would fall asleep between the tasks.
    std::vector<std::vector<Samples>*> times(tasks.size());
    for (size_t index = 0; index < tasks.size(); ++index) {
      const size_t count = tasks[index].variants.size();
      if (count < 2) continue;
      times[index] = &samples[tuning_key(tasks[index])];
      times[index]->resize(count);
      executor.choose_variant(index, turn % count);
      most = std::max(most, count);
    }
    for (size_t index = 0; index < tasks.size(); ++index) {
      const double ms = time_ms(executor, index);
      if (times[index]) (*times[index])[turn % times[index]->size()].push_back(ms);
    }
  };
  for (; turn < kRounds * most; ++turn) {
    run({try_variants});
    if (most < 2) return {};
  }
  Tuning tuning;
  for (const auto& [key, times] : samples)
    tuning[key] = std::ranges::min_element(times, {}, median) - times.begin();
  run({[&](Executor& executor) {
    const std::span<const Task> tasks = executor.plan().tasks();
    for (size_t index = 0; index < tasks.size(); ++index) {
      const size_t count = tasks[index].variants.size();
      const auto best = count < 2 ? tuning.end() : tuning.find(tuning_key(tasks[index]));
      if (best == tuning.end() || best->second >= count) continue;
      executor.choose_variant(index, best->second);
      executor.kernel(index)->won();
    }
    executor.run(0, tasks.size());
  }});
  return tuning;
}

std::vector<TaskTime> median_task_times(const WatchedRun& run, int runs) {
  TimeSheet sheet;
  for (int turn = 0; turn < runs; ++turn) {
    run({[&](Executor& executor) {
      for (size_t index = 0; index < executor.plan().tasks().size(); ++index) {
        sheet.add(executor, index, 0, turn);
      }
    }});
  }
  return std::move(sheet).medians();
}

std::vector<TaskTime> median_variant_times(const WatchedRun& run, int runs) {
  TimeSheet sheet;
  for (size_t turn = 0, most = 1; turn < runs * most; ++turn) {
    run({[&](Executor& executor) {
      for (size_t index = 0; index < executor.plan().tasks().size(); ++index) {
        const size_t count = std::max<size_t>(executor.plan().tasks()[index].variants.size(), 1);
        if (count > 1) executor.choose_variant(index, turn % count);
        most = std::max(most, count);
        sheet.add(executor, index, turn % count, turn);
      }
    }});
  }
  return std::move(sheet).medians();
}

}  // namespace oned
