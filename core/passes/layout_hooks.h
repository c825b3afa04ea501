#pragma once

#include <optional>

#include "core/ir/builder.h"

namespace oned {

// How an operator runs on turned operands. A value turned by `order` is transpose(value, order).

/// The rank in which the node can take any order of axes, if it can.
std::optional<int> turnable_rank(const Node& node);
/// Whether this input is turned with the node. One of lower rank broadcasts.
bool is_turned_input(const Node& node, int index);
/// Whether the outputs are turned too. Otherwise they have lost axes, or are a shape.
bool has_turned_outputs(const Node& node);
/// The transpose that restores an output which is not turned. Empty if none is needed.
Dims restoring_order(const Node& node, const Dims& order);

/// Adds the node's twin, and returns its outputs. `inputs` are the node's, turned where they are to
/// be.
std::vector<Value*> add_turned(Builder& builder, const Node& node, std::vector<Value*> inputs,
                               const Dims& order);

/// Folds if `value` is a constant.
Value* add_transpose(Builder& builder, Value* value, const Dims& order);

}  // namespace oned
