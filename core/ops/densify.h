#pragma once

#include "core/ir/operator.h"

namespace oned {

/// A sparse constant's dense form. The runtime expands sparse constants for every operator, so the
/// kernel only copies.
struct Densify {
  static const OpDef def;
};

}  // namespace oned
