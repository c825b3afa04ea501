#include "core/runtime/device_memory.h"

#include <algorithm>

namespace oned {
namespace {

int64_t scratch_bytes(const Task& task) {
  size_t most = 0;
  for (const auto& variant : task.variants) most = std::max(most, variant->scratch_bytes());
  return static_cast<int64_t>(most);
}

class BufferPlanner {
 public:
  BufferPlanner(std::span<const Task> tasks, const TaskOrder& order, DeviceMemory& memory)
      : tasks_(tasks), order_(order), memory_(memory) {
    for (int step = 0; step < std::ssize(tasks); ++step) {
      for (const Value* input : tasks[step].claim.inputs) readers_[input].push_back(step);
    }
  }

  void add_outputs(int step) {
    const Task& task = tasks_[step];
    for (const Value* output : task.outputs()) {
      const int64_t bytes = memory_.device->bytes_for(output->type);
      std::optional<size_t> buffer;
      if (output == task.outputs()[0]) buffer = taken_over(step, bytes);
      if (!buffer) buffer = vacant(step, bytes);
      memory_.buffer_of[output] = *buffer;
      memory_.sizes[*buffer] = std::max(memory_.sizes[*buffer], bytes);
      std::vector<int>& users = users_[*buffer];
      std::erase_if(users, [&](int user) { return order_.precedes(user, step); });
      users.push_back(step);
      users.insert(users.end(), readers_[output].begin(), readers_[output].end());
    }
  }

 private:
  /// The buffer of an input that the task's first output shares or overwrites.
  std::optional<size_t> taken_over(int step, int64_t bytes) const {
    const Claim& claim = tasks_[step].claim;
    if (tasks_[step].kind == TaskKind::kAlias) return buffer_of(claim.inputs[0]);
    const auto is_done = [&](int user) { return user == step || order_.precedes(user, step); };
    for (const int index : claim.overwritable) {
      const std::optional<size_t> buffer = buffer_of(claim.inputs[index]);
      if (!buffer || !std::ranges::all_of(users_[*buffer], is_done)) continue;
      bool is_safe = memory_.device->bytes_for(claim.inputs[index]->type) == bytes;
      for (int other = 0; other < std::ssize(claim.inputs); ++other) {
        is_safe &= buffer_of(claim.inputs[other]) != buffer ||
                   std::ranges::count(claim.overwritable, other) > 0;
      }
      if (is_safe) return buffer;
    }
    return std::nullopt;
  }

  /// The free buffer that is nearest in size, or a new one.
  size_t vacant(int step, int64_t bytes) {
    const auto misfit = [&](size_t buffer) { return std::abs(memory_.sizes[buffer] - bytes); };
    const auto is_done = [&](int user) { return order_.precedes(user, step); };
    std::optional<size_t> best;
    for (size_t buffer = 0; buffer < users_.size(); ++buffer) {
      if (best && misfit(buffer) >= misfit(*best)) continue;
      if (std::ranges::all_of(users_[buffer], is_done)) best = buffer;
    }
    if (best) return *best;
    memory_.sizes.push_back(0);
    users_.emplace_back();
    return users_.size() - 1;
  }

  std::optional<size_t> buffer_of(const Value* value) const {
    const auto found = memory_.buffer_of.find(value);
    return found != memory_.buffer_of.end() ? std::optional(found->second) : std::nullopt;
  }

  std::span<const Task> tasks_;
  const TaskOrder& order_;
  DeviceMemory& memory_;
  std::unordered_map<const Value*, std::vector<int>> readers_;
  /// By buffer: the tasks that must be done before another value may have it.
  std::vector<std::vector<int>> users_;
};

}  // namespace

void plan_buffers(std::span<const Task> tasks, const TaskOrder& order, DeviceMemory& memory) {
  BufferPlanner planner(tasks, order, memory);
  int64_t scratch = 0;
  for (int step = 0; step < std::ssize(tasks); ++step) {
    if (tasks[step].device != memory.device || tasks[step].writes_host()) continue;
    planner.add_outputs(step);
    scratch = std::max(scratch, scratch_bytes(tasks[step]));
  }
  if (scratch == 0) return;
  memory.scratch = memory.sizes.size();
  memory.sizes.push_back(scratch);
}

int64_t largest_buffer(const Task& task) {
  int64_t most = scratch_bytes(task);
  for (const auto values : {std::span(task.claim.inputs), task.outputs()}) {
    for (const Value* value : values) {
      if (value && !value->data) most = std::max(most, task.device->bytes_for(value->type));
    }
  }
  return most;
}

}  // namespace oned
