#pragma once

#include <initializer_list>
#include <string_view>

#include "core/ir/graph.h"
#include "core/ops/fused_activation.h"

namespace oned {

using OperatorNames = std::initializer_list<std::string_view>;

/// Goes by the definition: a custom operator is never the builtin whose name it bears.
bool is_among(const Node& node, OperatorNames names);

/// kNone for an operator without that attribute. In a recurrent one it is the gates'.
Activation fused_activation(const Node& node);
/// For an operator that has that attribute.
Operator with_fused_activation(const Node& node, Activation activation);

}  // namespace oned
