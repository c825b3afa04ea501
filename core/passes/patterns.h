#pragma once

// What the rules of several families ask and build.

#include <optional>

#include "core/ops/arithmetic.h"
#include "core/ops/slicing.h"
#include "core/rewrite/rewriter.h"

namespace oned {

constexpr std::string_view kActivationBetween = "an activation lies in between";
constexpr std::string_view kSharedInside = "a tensor inside the pattern is needed elsewhere too";
constexpr std::string_view kSharedWeights = "the weights are shared, so the model would grow";
constexpr std::string_view kNotFloat = "the values are not float32";

/// The node that writes `value`, if it is a `T` without a fused activation.
template <class T>
Op<T> plain_producer(const Value* value) {
  const Op<T> op = producer<T>(value);
  return op && op->activation == Activation::kNone ? op : Op<T>();
}

std::vector<Value*> inputs_of(const Node& node);
bool is_float32(const Value* value);
bool is_finite(const Value* float_constant);
/// The number in a float32 constant of one element.
std::optional<float> scalar_of(const Value* value);
/// Whether it is a constant, not quantized, that holds nothing but `number`.
bool is_all(const Value* value, double number);
/// Whether they agree in the five digits to which people write constants such as the root of 2.
bool is_near(double a, double b);

/// Whether broadcasting with `other` provably leaves `x` its shape.
bool keeps_shape(const Value* x, const Value* other);
/// Whether `constant` has one number for all of `x`, or one per index of its last axis, and
/// broadcasts against `x` without widening it.
bool is_per_channel(const Value* constant, const Value* x);
/// `constant`, which is per channel, as a vector of `size` numbers.
Value* spread(Rewriter& rw, Value* constant, int64_t size);
Value* filled(Rewriter& rw, const Dims& dims, float number);

/// A declared type for an operator that gives elements like those of `value`, in any shape.
TensorType like(const Value* value);

/// `x` under an activation that is an operator of its own.
Value* activated(Rewriter& rw, Value* x, Activation activation);

/// The axes that a reduction lists, in rising order, if they and the rank are known.
std::optional<Dims> reduction_axes(const Node& reduction);

/// What a SLICE or STRIDED_SLICE with constant operands takes of an input of `dims`.
std::optional<SliceRegion> slice_region(const Node& slice, const Dims& dims);
/// What a SLICE or STRIDED_SLICE takes of the last axis, as a region of rank 1, if it provably
/// leaves all other axes whole and adds or drops none.
std::optional<SliceRegion> last_axis_region(const Node& slice);
/// Whether a SLICE or STRIDED_SLICE provably takes all of the first `axes` axes as they are.
bool takes_whole(const Node& slice, int axes);

/// add(mul(x, factor), shift), with constant factor and shift.
struct BatchNorm {
  Op<Mul> mul;
  Value* x = nullptr;
  Value* factor = nullptr;
  Value* shift = nullptr;

  /// Without `x` if there is no such pattern.
  static BatchNorm ending_in(Op<Add> add);
  /// Why the two operators are not one per-channel function of `x`; empty if they are.
  std::string_view obstacle() const;
};

}  // namespace oned
