#pragma once

#include <optional>

#include "core/ops/fused_activation.h"
#include "core/runtime/backend.h"

namespace oned {

/// A node that a backend is asked to claim.
struct ClaimRequest {
  const Node& node;
  Fusion fusion;
  /// Of an operator after the node, which the kernel is to apply as well.
  Activation trailing = Activation::kNone;

  /// The operator that writes `value`, if that has no more readers and they may be fused.
  const Node* fusable_producer(const Value& value, size_t readers = 1) const {
    return fusion == Fusion::kAllowed && value.uses().size() == readers ? value.producer()
                                                                        : nullptr;
  }
  /// The one clamp that does the node's own activation and the trailing one, if there is such.
  std::optional<Activation> clamp_with(Activation own) const {
    if (!is_clamp(own) || (own != Activation::kNone && trailing != Activation::kNone))
      return std::nullopt;
    return own == Activation::kNone ? trailing : own;
  }
};

}  // namespace oned
