#pragma once

#include <optional>
#include <span>

#include "core/ir/graph.h"

namespace oned {

/// Tensors whose bytes, one after another, are those of another.
struct ContiguousParts {
  const Value* whole;
  std::span<Value* const> parts;
  /// Whether the parts are the inputs.
  bool joins;
};

/// Those of a static concatenation or split that only copies, and has no axis over 1 ahead of its
/// own.
std::optional<ContiguousParts> contiguous_parts(const Node& node);

}  // namespace oned
