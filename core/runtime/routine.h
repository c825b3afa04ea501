#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "core/ir/graph.h"

namespace oned {

/// What a program's plans are for.
enum class Purpose {
  kRunning,
  /// Every operator keeps a task or a constant of its own, so that an observer can see its value.
  kObserving,
  /// Tasks and memory only. No weights are read, so nothing can run.
  kSizing,
};

/// Where a routine's value lies during a run.
struct Binding {
  const std::byte* data = nullptr;
  Dims dims;
};

/// A graph, as an entry point or for one call of it, with all the work done that its inputs cannot
/// change: constants are dense and folded. All its plans share those, and so their packed forms.
class Routine {
 public:
  Routine(const Graph& entry, Purpose purpose);
  /// `constants` has, for each input, the constant that the call always passes, or null.
  Routine(const Graph& callee, std::span<const Value* const> constants, Purpose purpose,
          bool is_loop_body);

  const Graph& graph() const { return graph_; }
  bool is_entry() const { return is_entry_; }
  /// The model's value that a value of graph() stands for.
  const Value& original(const Value& value) const { return *facts_.at(&value).original; }

  /// The variables of a loop's body that only a DYNAMIC_UPDATE_SLICE changes. The loop writes those
  /// in place, or filling one would take quadratic time. So the graph passes each on as it is, and
  /// has two more outputs for it: the update and its start.
  std::span<const int> patched_variables() const { return patched_variables_; }

  /// A run keeps a Binding for each value, in this place.
  int slot(const Value& value) const { return facts_.at(&value).slot; }
  std::vector<int> slots(std::span<Value* const> values) const;
  /// One for each value. Those of the constants are filled in.
  std::vector<Binding> new_bindings() const;

 private:
  struct Facts {
    const Value* original;
    int slot = 0;
  };
  void leave_patches_to_the_loop();
  void prepare(const Graph& source, Purpose purpose);

  Graph graph_;
  bool is_entry_;
  std::vector<int> patched_variables_;
  std::unordered_map<const Value*, Facts> facts_;
};

/// Whether the node's operands are so small that computing it is no real work.
bool is_small(const Node& node);

}  // namespace oned
