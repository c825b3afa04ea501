#pragma once

// Small operands that steer an operator: shapes, axes, counts and indices.

#include "core/ir/inference.h"

namespace oned {

/// Fails unless input `i` holds integers in this shape. Unknown sizes match any.
void require_integers(const Inference& io, int i, const Shape& shape);
/// Fails unless input `i` holds integers.
void require_integers(const Inference& io, int i);
void require_one_element(const Inference& io, int i);

/// The one integer in input `i`, if it is known yet.
std::optional<int64_t> constant_integer(const Inference& io, int i);
/// The same for a size, which cannot be negative.
Dim size_in(const Inference& io, int i);
/// The shape whose sizes the vector in input `i` lists, as far as it is known.
Shape listed_shape(const Inference& io, int i);

/// An element of `indices`. Fails unless it is in [0, `length`).
int64_t index_at(const TensorView& indices, int64_t position, int64_t length);
/// The row-major number, among the positions of `dims`, of the indices from element `first` on.
int64_t position_at(const TensorView& indices, int64_t first, const Dims& dims);

/// `size` / `divisor`. Fails if that leaves a remainder.
Dim divide_exactly(const Dim& size, int64_t divisor);
Shape with_axis(const Shape& shape, int axis, const Dim& size);
Shape without_axis(const Shape& shape, int axis);

/// The element type of output `i`, which holds indices: as declared if among `types`, else int32.
DType index_type(const Inference& io, int i, TypeSet types = kIndexTypes);

}  // namespace oned
