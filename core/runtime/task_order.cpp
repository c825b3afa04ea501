#include "core/runtime/task_order.h"

#include <algorithm>
#include <unordered_map>

namespace oned {
namespace {

/// The matrix of descendants is quadratic, and takes 50 MB here.
constexpr size_t kMaxUnorderedTasks = 20'000;
constexpr int kWordBits = 64;

/// The characters of strings are part of the state.
bool touches_state(const Task& task) {
  const auto is_text = [](const Value* value) { return value->dtype() == DType::kString; };
  return std::ranges::any_of(task.claim.nodes, &Node::has_effects) ||
         std::ranges::any_of(task.outputs(), is_text);
}

}  // namespace

TaskOrder TaskOrder::serial(size_t tasks) {
  TaskOrder order;
  order.successors_.resize(tasks);
  for (size_t task = 1; task < tasks; ++task) order.successors_[task - 1].push_back(task);
  return order;
}

TaskOrder TaskOrder::by_dependence(std::span<const Task> tasks) {
  if (tasks.size() > kMaxUnorderedTasks) return serial(tasks.size());
  TaskOrder order;
  order.successors_.resize(tasks.size());
  const auto link = [&](int earlier, int later) {
    std::vector<int>& successors = order.successors_[earlier];
    if (successors.empty() || successors.back() != later) successors.push_back(later);
  };
  std::unordered_map<const Value*, int> writers;
  int last_on_state = -1;
  for (int task = 0; task < std::ssize(tasks); ++task) {
    for (const Value* input : tasks[task].claim.inputs) {
      if (writers.contains(input)) link(writers[input], task);
    }
    for (const Value* output : tasks[task].outputs()) writers[output] = task;
    if (!touches_state(tasks[task])) continue;
    if (last_on_state >= 0) link(last_on_state, task);
    last_on_state = task;
  }

  const size_t words = order.row_words_ = divide_up(tasks.size(), kWordBits);
  order.descendants_.resize(tasks.size() * words);
  for (size_t task = tasks.size(); task-- > 0;) {
    uint64_t* row = &order.descendants_[task * words];
    for (const int next : order.successors_[task]) {
      row[next / kWordBits] |= uint64_t{1} << (next % kWordBits);
      for (size_t i = 0; i < words; ++i) row[i] |= order.descendants_[next * words + i];
    }
  }
  return order;
}

bool TaskOrder::precedes(int earlier, int later) const {
  if (earlier >= later) return false;
  if (is_serial() || later == std::ssize(successors_)) return true;
  return (descendants_[earlier * row_words_ + later / kWordBits] >> (later % kWordBits) & 1) != 0;
}

}  // namespace oned
