#pragma once

#include <span>
#include <vector>

#include "core/ir/graph.h"

namespace oned {

class State;

/// What a reference kernel reads and writes. Shapes are static, the shape rule has passed, and at
/// least one output has elements or the operator has effects.
class Evaluation {
 public:
  /// One address for each of the node's inputs (null if omitted) and outputs.
  Evaluation(const Node& node, std::span<const std::byte* const> inputs,
             std::span<std::byte* const> outputs, State* state = nullptr)
      : node_(node), inputs_(inputs), outputs_(outputs), state_(state) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  bool has_input(int i) const { return node_.input(i) != nullptr; }
  bool is_variable(int i) const { return node_.input(i)->is_variable; }
  TensorView input(int i) const;
  MutableTensorView output(int i = 0) const;
  /// An input that is a variable tensor, to update in place.
  MutableTensorView variable(int i) const;
  std::span<const ValueInfo> intermediates() const { return node_.encoding.intermediates; }
  /// What the session keeps between runs.
  State& state() const { return *state_; }

  /// Zeroed memory that lasts until the kernel returns. Kernels use it in place of the heap, so
  /// that a warm run allocates nothing.
  template <class T>
  std::span<T> scratch(int64_t count) const {
    static_assert(std::is_trivially_destructible_v<T>);
    return {reinterpret_cast<T*>(scratch_bytes(count * sizeof(T))), static_cast<size_t>(count)};
  }

  /// Runs the node's reference kernel, unless there is nothing to write.
  void run();

 private:
  static std::byte* scratch_bytes(size_t size);

  const Node& node_;
  std::span<const std::byte* const> inputs_;
  std::span<std::byte* const> outputs_;
  State* state_;
};

/// Whether the node's outputs can be computed while compiling.
bool is_foldable(const Node& node);
/// The outputs of a foldable node.
std::vector<Tensor> fold(const Node& node);
/// Erases a foldable node. Its outputs become constants, and keep their names and uses.
void fold_in_place(Graph& graph, Node* node);

}  // namespace oned
