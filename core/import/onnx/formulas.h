#pragma once

#include "core/import/common/term.h"

namespace oned::onnx {

// What several families of operators are made of.

Term softplus(Term x);
Term scaled_elu(Term x, float alpha);
Term hard_sigmoid(Term x, float alpha, float beta);

/// NumPy's matmul, for any type of number.
Term product(Term a, Term b);
/// A constant, or the DEQUANTIZE of one.
bool is_weights(const Value* value);

/// circle's indices do not count from the end. `lengths` broadcasts to them.
Term from_the_start(Term indices, Term lengths);
/// 0, 1, ... along one axis of `x`, in a shape that broadcasts to it.
Term positions(Term x, int axis);
/// A vector, in a shape that broadcasts along one axis of a tensor of this rank.
Term along(Term vector, int axis, int rank);
/// ONNX's GatherElements.
Term gather_elements(Term x, Term indices, int axis);
/// `defaults`, with `values` at the places that `axes` lists. All are int32 vectors.
Term placed(Term values, Term axes, Term defaults);
/// The int64 place of the largest element along an axis, without that axis.
Term arg_max(Term x, int axis, std::string_view op = "ARG_MAX");
Term channels_last(Term x);
Term channels_first(Term x);
/// The same elements, with the last axis cut into `parts`.
Term split_last_axis(Term x, int64_t parts);
/// The reverse.
Term merge_last_axes(Term x);

/// Combines the slices of `rows` by their `ids`, into `count` slices. A negative id drops its
/// slice.
Term combine_rows(std::string_view op, Term rows, Term ids, Term count);
/// The slices of `x` along axis 0, with `updates` in the places that `ids` lists.
Term replace_rows(Term x, Term ids, Term updates);

/// Tells the graph what the shape rules cannot know.
Term known_as(Term x, const Shape& shape);

}  // namespace oned::onnx
