#pragma once

#include <algorithm>
#include <vector>

#include "backends/common/claim_request.h"
#include "core/ops/activation.h"

namespace oned {

/// A backend's table of kernels. `Request` is a ClaimRequest with one more field, its context.
template <class Request>
class Families {
 public:
  struct Family {
    std::optional<Claim> (*claim)(const Request&);
    std::vector<std::string_view> operators;
    TypeSet types = kFloatOrQuantized;
    /// Whether it heeds ClaimRequest::trailing.
    bool takes_activation = false;

    bool has(const OpDef& op) const { return std::ranges::count(operators, op.name) > 0; }
  };

  /// For one operator, the more specialized come first.
  Families(std::initializer_list<Family> all) : all_(all) {}

  TypeSet types_for(const OpDef& op) const {
    TypeSet types = {};
    for (const Family& family : all_) {
      if (family.has(op)) types = types | family.types;
    }
    return types;
  }

  /// A float RELU or its like becomes the last step of the kernel before it, where it can.
  template <class Context>
  std::optional<Claim> claim(const Node& node, Fusion fusion, const Context& context) const {
    const Request request{{node, fusion}, context};
    const std::optional<Activation> activation = as_activation(node.op);
    const Node* producer = activation && node.output()->dtype() == DType::kFloat32
                               ? request.fusable_producer(*node.input(0))
                               : nullptr;
    std::optional<Claim> fused =
        producer ? first_claim({{*producer, fusion, *activation}, context}) : std::nullopt;
    if (!fused) return first_claim(request);
    fused->nodes.push_back(&node);
    return fused;
  }

 private:
  std::optional<Claim> first_claim(const Request& request) const {
    const OpDef& op = request.node.op.def();
    for (const Family& family : all_) {
      if (!family.has(op) || !family.types.contains(request.node.input(op.typed_input)->dtype()))
        continue;
      if (request.trailing != Activation::kNone && !family.takes_activation) continue;
      if (std::optional<Claim> claim = family.claim(request)) return claim;
    }
    return std::nullopt;
  }

  std::vector<Family> all_;
};

}  // namespace oned
