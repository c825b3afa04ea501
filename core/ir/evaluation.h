#pragma once

#include <span>
#include <vector>

#include "core/ir/graph.h"

namespace oned {

/// What a reference kernel reads and writes. Shapes are static, the shape rule has passed, and at
/// least one output has elements.
class Evaluation {
 public:
  /// One address for each of the node's inputs (null if omitted) and outputs.
  Evaluation(const Node& node, std::span<const std::byte* const> inputs,
             std::span<std::byte* const> outputs)
      : node_(node), inputs_(inputs), outputs_(outputs) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  bool has_input(int i) const { return node_.input(i) != nullptr; }
  TensorView input(int i) const;
  MutableTensorView output(int i = 0) const;

  /// Runs the node's reference kernel, unless there is nothing to write.
  void run();

 private:
  const Node& node_;
  std::span<const std::byte* const> inputs_;
  std::span<std::byte* const> outputs_;
};

/// Whether the node's outputs can be computed while compiling.
bool is_foldable(const Node& node);
/// The outputs of a foldable node.
std::vector<Tensor> fold(const Node& node);

}  // namespace oned
