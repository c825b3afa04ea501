#include "core/runtime/task_timing.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "core/runtime/interpreter.h"
#include "core/runtime/linear_executor.h"

namespace oned {
namespace {

using Samples = std::vector<double>;

double time_ms(LinearExecutor& executor, size_t task) {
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

TaskTime describe(const Task& task, const Kernel* kernel) {
  std::vector<std::string_view> types;
  types.reserve(task.claim.nodes.size());
  for (const Node* node : task.claim.nodes) types.push_back(node->op.name());
  return {std::string(task.last_node().name()), join(types, "+"), task.backend,
          kernel != nullptr ? kernel->name() : "none"};
}

}  // namespace

void tune_variants(const WatchedRun& run) {
  constexpr size_t kRounds = 7;
  // By task, then by variant. A plan that has dropped out of the cache only leaves stale samples.
  std::map<const Task*, std::vector<Samples>> samples;
  size_t turn = 0, most = 1;
  const auto try_variants = [&](LinearExecutor& executor) {
    for (size_t index = 0; index < executor.plan().tasks().size(); ++index) {
      const Task& task = executor.plan().tasks()[index];
      const size_t count = task.variants.size();
      if (count > 1) executor.choose_variant(index, turn % count);
      const double ms = time_ms(executor, index);
      if (count < 2) continue;
      most = std::max(most, count);
      samples[&task].resize(count);
      samples[&task][turn % count].push_back(ms);
    }
  };
  for (; turn < kRounds * most; ++turn) {
    run({try_variants});
    if (most < 2) return;
  }
  run({[&](LinearExecutor& executor) {
    const std::span<const Task> tasks = executor.plan().tasks();
    for (size_t index = 0; index < tasks.size(); ++index) {
      const std::vector<Samples>& times = samples[&tasks[index]];
      if (times.size() < 2 || times.size() != tasks[index].variants.size()) continue;
      executor.choose_variant(index, std::ranges::min_element(times, {}, median) - times.begin());
      executor.kernel(index)->won();
    }
    executor.run(0, tasks.size());
  }});
}

std::vector<TaskTime> median_task_times(const WatchedRun& run, int runs) {
  std::vector<TaskTime> report;
  std::vector<Samples> samples;
  // A task goes by its output in the model, or if it has none, by its last input.
  std::map<std::pair<const Value*, size_t>, size_t> rows;
  for (int turn = 0; turn < runs; ++turn) {
    run({[&](LinearExecutor& executor) {
      const Plan& plan = executor.plan();
      for (size_t index = 0; index < plan.tasks().size(); ++index) {
        const Task& task = plan.tasks()[index];
        const Node& node = task.last_node();
        const Value& mark = node.outputs().empty() ? *node.inputs().back() : *node.output();
        const auto [row, is_new] =
            rows.try_emplace({&plan.original(mark), node.outputs().size()}, report.size());
        if (is_new) samples.emplace_back(runs);
        if (is_new) report.push_back(describe(task, nullptr));
        if (turn == 0 && executor.kernel(index) != nullptr) {
          report[row->second] = describe(task, executor.kernel(index));
        }
        samples[row->second][turn] += time_ms(executor, index);
      }
    }});
  }
  for (size_t row = 0; row < report.size(); ++row) report[row].ms = median(samples[row]);
  return report;
}

}  // namespace oned
