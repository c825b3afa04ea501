#pragma once

#include <bitset>

#include "core/ir/operator.h"
#include "core/ir/tensor.h"

namespace oned {

/// Reduces input 0 over the axes that input 1 lists. They may be negative, and may repeat.
struct Reduction {
  bool keep_dims = false;
  void fields(Fields& f) { f("keep_dims", keep_dims); }
};

struct Mean : Reduction {
  static const OpDef def;
};

std::bitset<kMaxRank> reduced_axes(const TensorView& axes, int rank);

}  // namespace oned
