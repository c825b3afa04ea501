#include "core/runtime/memory_plan.h"

#include <algorithm>

#include "core/runtime/arena_planner.h"
#include "core/runtime/contiguous_parts.h"

namespace oned {
namespace {

using Nodes = std::unordered_set<const Node*>;

/// Groups the values that share memory into blocks.
class Blocks {
 public:
  /// `shared` has the concatenations and splits whose parts should lie within their whole.
  Blocks(const Graph& graph, std::span<const Task> tasks, const TaskOrder& order,
         const Nodes& shared)
      : order_(order), end_(static_cast<int>(tasks.size())) {
    for (int step = 0; step < end_; ++step) {
      for (const Value* input : tasks[step].claim.inputs) readers_[input].push_back(step);
    }
    for (const Value* output : graph.outputs()) readers_[output].push_back(end_);

    for (int i = 0; i < std::ssize(graph.inputs()); ++i) {
      if (!graph.inputs()[i]->data) blocks_[open(graph.inputs()[i], -1)].space = kFirstInput + i;
    }
    for (int step = 0; step < end_; ++step) {
      if (!tasks[step].writes_host()) continue;
      const Node* node = tasks[step].is_copy() ? nullptr : &tasks[step].last_node();
      if (shared.contains(node) && share(*contiguous_parts(*node), step)) {
        needless_.insert(node);
      } else {
        add_outputs(tasks[step], step);
      }
    }
  }

  int64_t peak() const {
    std::vector<Lifetime> lifetimes;
    for (const Block& block : blocks_) {
      if (block.is_ours()) lifetimes.push_back(block.life);
    }
    return peak_bytes(lifetimes);
  }

  MemoryPlan place(Space outputs) const {
    MemoryPlan plan{.needless = needless_};
    std::vector<Place> starts;
    std::vector<size_t> in_arena;
    std::vector<Lifetime> lifetimes;
    for (const Block& block : blocks_) {
      starts.push_back({block.space, 0});
      if (!block.is_ours()) continue;
      if (outputs == kResults && block.life.last == end_) {
        starts.back() = {kResults, plan.result_bytes};
        plan.result_bytes += round_up(block.life.bytes, Buffer::kAlignment);
      } else {
        in_arena.push_back(starts.size() - 1);
        lifetimes.push_back(block.life);
      }
    }
    const auto may_linger = [&](size_t earlier, size_t later) {
      return !std::ranges::all_of(blocks_[in_arena[later]].openers, [&](int step) {
        return is_done_by(blocks_[in_arena[earlier]], step);
      });
    };
    const ArenaLayout layout =
        plan_arena(lifetimes, order_.is_serial() ? MayLinger() : MayLinger(may_linger));
    plan.arena_bytes = layout.bytes;
    plan.live_bytes = peak_bytes(lifetimes);
    for (size_t i = 0; i < in_arena.size(); ++i) starts[in_arena[i]].offset = layout.offsets[i];
    for (const auto& entry : homes_) {
      const auto [block, offset] = *home_of(entry.first);
      plan.places[entry.first] = {starts[block].space, starts[block].offset + offset};
    }
    return plan;
  }

 private:
  struct Home {
    size_t block;
    int64_t offset;
  };
  struct Block {
    Lifetime life;
    int space = kArena;
    /// Set once it has become a part of another.
    std::optional<Home> within;
    /// The tasks that first write it, or its parts.
    std::vector<int> openers;
    /// All tasks that touch it.
    std::vector<int> users;

    bool is_ours() const { return space == kArena && !within; }
  };

  /// Whether no other task can touch the block once the task `step` has begun.
  bool is_done_by(const Block& block, int step) const {
    if (block.life.last > step) return false;
    const auto is_done = [&](int user) { return user == step || order_.precedes(user, step); };
    return order_.is_serial() || std::ranges::all_of(block.users, is_done);
  }

  /// None for a constant.
  std::optional<Home> home_of(const Value* value) const {
    const auto found = homes_.find(value);
    if (found == homes_.end()) return std::nullopt;
    Home home = found->second;
    while (const std::optional<Home>& outer = blocks_[home.block].within) {
      home = {outer->block, outer->offset + home.offset};
    }
    return home;
  }

  /// The block that the value fills, if it is the segment's to write.
  std::optional<size_t> own_block(const Value* value) const {
    const std::optional<Home> home = home_of(value);
    if (!home || !blocks_[home->block].is_ours()) return std::nullopt;
    if (blocks_[home->block].life.bytes != value->type.bytes()) return std::nullopt;
    return home->block;
  }

  size_t open(const Value* value, int step) {
    blocks_.push_back(
        {.life = {value->type.bytes(), step, step}, .openers = {step}, .users = {step}});
    settle(value, {blocks_.size() - 1, 0});
    return blocks_.size() - 1;
  }

  void settle(const Value* value, Home home) {
    homes_[value] = home;
    Block& block = blocks_[home.block];
    for (const int reader : readers_[value]) {
      block.life.last = std::max(block.life.last, reader);
      block.users.push_back(reader);
    }
  }

  bool share(const ContiguousParts& tensors, int step) {
    if (tensors.joins) return join(tensors, step);
    std::optional<Home> home = home_of(tensors.whole);
    if (!home) return false;
    for (const Value* part : tensors.parts) {
      settle(part, *home);
      home->offset += part->type.bytes();
    }
    return true;
  }

  bool join(const ContiguousParts& tensors, int step) {
    std::vector<size_t> parts;
    for (const Value* part : tensors.parts) {
      if (part->type.bytes() == 0) continue;
      const std::optional<size_t> block = own_block(part);
      if (!block || std::ranges::count(parts, *block) > 0) return false;
      parts.push_back(*block);
    }
    Home home{open(tensors.whole, step), 0};
    Block& whole = blocks_[home.block];
    Lifetime& life = whole.life;
    for (const size_t index : parts) {
      Block& part = blocks_[index];
      part.within = home;
      whole.openers.insert(whole.openers.end(), part.openers.begin(), part.openers.end());
      whole.users.insert(whole.users.end(), part.users.begin(), part.users.end());
      home.offset += part.life.bytes;
      life = {life.bytes, std::min(life.first, part.life.first),
              std::max(life.last, part.life.last)};
    }
    return true;
  }

  void add_outputs(const Task& task, int step) {
    for (const Value* output : task.outputs()) {
      const Value* host = output == task.outputs()[0] ? host_for(task, step) : nullptr;
      if (host != nullptr) {
        settle(output, *home_of(host));
      } else {
        open(output, step);
      }
    }
  }

  /// The input whose memory the task's first output takes, or null.
  const Value* host_for(const Task& task, int step) const {
    const std::vector<const Value*>& inputs = task.claim.inputs;
    if (task.kind == TaskKind::kAlias) return inputs[0];
    for (const int index : task.claim.overwritable) {
      const std::optional<size_t> block = own_block(inputs[index]);
      if (!block || !is_done_by(blocks_[*block], step)) continue;
      if (inputs[index]->type.bytes() != task.outputs()[0]->type.bytes()) continue;
      if (!is_read_otherwise(task, *block)) return inputs[index];
    }
    return nullptr;
  }

  /// Whether the task also reads the block, or a part of it, at other positions, as in x + conv(x).
  bool is_read_otherwise(const Task& task, size_t block) const {
    for (int index = 0; index < std::ssize(task.claim.inputs); ++index) {
      const Value* input = task.claim.inputs[index];
      const std::optional<Home> home = home_of(input);
      if (!home || home->block != block) continue;
      if (std::ranges::count(task.claim.overwritable, index) == 0 || !own_block(input)) return true;
    }
    return false;
  }

  const TaskOrder& order_;
  int end_;
  std::unordered_map<const Value*, std::vector<int>> readers_;
  std::unordered_map<const Value*, Home> homes_;
  std::vector<Block> blocks_;
  Nodes needless_;
};

/// A part that lives long keeps its whole alive, so sharing can cost memory. These do not.
Nodes worth_sharing(const Graph& graph, std::span<const Task> tasks, const TaskOrder& order) {
  std::vector<const Node*> candidates;
  for (const Task& task : tasks) {
    const bool is_plain = task.claim.nodes.size() == 1 && task.claim.prepare && !task.device;
    if (is_plain && contiguous_parts(task.last_node())) candidates.push_back(&task.last_node());
  }
  if (candidates.empty()) return {};
  const int64_t budget = Blocks(graph, tasks, order, {}).peak();
  const auto fits = [&](const Nodes& shared) {
    return Blocks(graph, tasks, order, shared).peak() <= budget;
  };
  Nodes shared(candidates.begin(), candidates.end());
  if (fits(shared)) return shared;

  constexpr size_t kEffort = 200'000;
  candidates.resize(std::min(candidates.size(), kEffort / tasks.size()));
  shared.clear();
  for (const Node* node : candidates) {
    shared.insert(node);
    if (!fits(shared)) shared.erase(node);
  }
  return shared;
}

}  // namespace

MemoryPlan plan_memory(const Graph& graph, std::span<const Task> tasks, const TaskOrder& order,
                       Space outputs) {
  return Blocks(graph, tasks, order, worth_sharing(graph, tasks, order)).place(outputs);
}

}  // namespace oned
