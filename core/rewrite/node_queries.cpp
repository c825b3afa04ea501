#include "core/rewrite/node_queries.h"

#include <algorithm>

namespace oned {

constexpr std::string_view kFusedActivation = "fused_activation_function";

bool is_among(const Node& node, OperatorNames names) {
  return std::ranges::count(names, node.op.def().name) > 0;
}

Activation fused_activation(const Node& node) {
  const Attributes attributes = node.op.attributes();
  const auto found = std::ranges::find(attributes, kFusedActivation, &Attribute::name);
  return found == attributes.end() ? Activation::kNone
                                   : static_cast<Activation>(std::get<int64_t>(found->value));
}

Operator with_fused_activation(const Node& node, Activation activation) {
  Attributes attributes = node.op.attributes();
  const auto found = std::ranges::find(attributes, kFusedActivation, &Attribute::name);
  assert(found != attributes.end());
  found->value = static_cast<int64_t>(activation);
  return node.op.def().create(attributes);
}

}  // namespace oned
