#pragma once

#include <string_view>
#include <vector>

#include "core/ir/graph.h"

namespace oned {

/// Adds operators to a graph, inferring their outputs' types and naming them.
class Builder {
 public:
  /// New operators go ahead of `before`, or at the end.
  explicit Builder(Graph& graph, Node* before = nullptr) : graph_(graph), before_(before) {}

  Graph& graph() const { return graph_; }

  Value* input(std::string name, TensorType type);
  Value* constant(Tensor tensor, std::string_view name_hint = "const");
  Value* add(const Operator& op, const std::vector<Value*>& inputs) {
    return add_node(op, inputs, {})->output();
  }
  /// See infer_outputs() for `declared`.
  Node* add_node(const Operator& op, const std::vector<Value*>& inputs,
                 std::vector<TensorType> declared);

 private:
  Graph& graph_;
  Node* before_;
};

}  // namespace oned
