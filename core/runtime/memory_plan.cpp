#include "core/runtime/memory_plan.h"

#include <algorithm>

#include "core/runtime/arena_planner.h"

namespace oned {
namespace {

/// Groups the values that share memory into blocks.
class Blocks {
 public:
  Blocks(const Graph& graph, std::span<const Task> tasks) {
    const int end = static_cast<int>(tasks.size());
    for (int step = 0; step < end; ++step) {
      for (const Value* input : tasks[step].claim.inputs) last_read_[input] = step;
    }
    for (const Value* output : graph.outputs()) last_read_[output] = end;
    // An alias keeps its source alive, which must be known before the source is overwritten.
    for (int step = end - 1; step >= 0; --step) {
      if (!tasks[step].is_alias) continue;
      const int alias_read = last_read_[tasks[step].outputs()[0]];
      int& source_read = last_read_[tasks[step].claim.inputs[0]];
      source_read = std::max(source_read, alias_read);
    }

    for (const Value* input : graph.inputs()) open(input, -1);
    for (int step = 0; step < end; ++step) add_outputs(tasks[step], step);
  }

  MemoryPlan place() const {
    const ArenaLayout layout = plan_arena(lifetimes_);
    MemoryPlan plan{.arena_bytes = layout.bytes, .peak_bytes = peak_bytes(lifetimes_)};
    for (const auto& [value, block] : block_of_) plan.offsets[value] = layout.offsets[block];
    return plan;
  }

 private:
  void open(const Value* value, int step) {
    lifetimes_.push_back({value->type.bytes(), step, step});
    join(value, lifetimes_.size() - 1);
  }

  void join(const Value* value, size_t block) {
    block_of_[value] = block;
    lifetimes_[block].last = std::max(lifetimes_[block].last, last_read_[value]);
  }

  void add_outputs(const Task& task, int step) {
    for (const Value* output : task.outputs()) {
      const Value* host = output == task.outputs()[0] ? host_for(task, step) : nullptr;
      if (host != nullptr) {
        join(output, block_of_.at(host));
      } else {
        open(output, step);
      }
    }
  }

  /// The input whose memory the task's first output takes, or null.
  const Value* host_for(const Task& task, int step) const {
    const std::vector<const Value*>& inputs = task.claim.inputs;
    if (task.is_alias) return inputs[0];
    for (const int index : task.claim.overwritable) {
      const auto block = block_of_.find(inputs[index]);
      if (block == block_of_.end() || lifetimes_[block->second].last > step) continue;
      if (inputs[index]->type.bytes() != task.outputs()[0]->type.bytes()) continue;
      if (!is_read_otherwise(task, block->second)) return inputs[index];
    }
    return nullptr;
  }

  /// Whether the block is also an input that the task must not overwrite, as in x + conv(x).
  bool is_read_otherwise(const Task& task, size_t block) const {
    for (int index = 0; index < std::ssize(task.claim.inputs); ++index) {
      const auto found = block_of_.find(task.claim.inputs[index]);
      if (found == block_of_.end() || found->second != block) continue;
      if (std::ranges::count(task.claim.overwritable, index) == 0) return true;
    }
    return false;
  }

  std::unordered_map<const Value*, int> last_read_;
  std::unordered_map<const Value*, size_t> block_of_;
  std::vector<Lifetime> lifetimes_;
};

}  // namespace

MemoryPlan plan_memory(const Graph& graph, std::span<const Task> tasks) {
  return Blocks(graph, tasks).place();
}

}  // namespace oned
