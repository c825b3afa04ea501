#pragma once

// Launches of the kernels that go through a box of elements: map.cl and copy.cl.

#include "backends/opencl/recipe.h"

namespace oned::opencl {

/// Position p of a box is element `start` + p . `strides` of a tensor.
struct Access {
  /// The tensor, broadcast to `dims` if it is smaller.
  static Access whole(Slot slot, const TensorType& type, const Dims& dims);

  Slot slot;
  const TensorType* type;
  Dims strides;
  int64_t start = 0;
};

struct Formula {
  Function function = kIdentity;
  float parameter = 0;
  Activation activation = Activation::kNone;
};

/// The output comes first among the operands. Throws Error if the box has too many axes that cannot
/// be merged.
Walk walk_of(const Dims& dims, std::span<const Access> operands, int grain);

Launch map_launch(const ClDevice& device, const Formula& formula, const Dims& dims,
                  std::span<const Access> operands, int grain);

/// Whether move_launch() takes these.
bool can_move(const TensorType& from, const TensorType& to,
              Activation activation = Activation::kNone);
/// Copies bit for bit, unless the elements change their scale or are clamped.
Launch move_launch(const ClDevice& device, const Dims& dims, const Access& from, const Access& to,
                   int grain, Activation activation = Activation::kNone);

}  // namespace oned::opencl
