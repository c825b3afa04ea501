#pragma once

// What the layers of several frameworks compute, in circle's operators.

#include <cmath>

#include "core/import/common/subgraphs.h"

namespace oned::layers {

/// `op(x, number)`. Adding 0 and multiplying by 1 give `x` itself.
Value* with(Emitter& e, std::string_view op, Value* x, double number);
/// `x` where `condition` holds, and `otherwise` elsewhere.
Value* masked(Emitter& e, Value* condition, Value* x, double otherwise = 0);
/// A bound may be infinite.
Value* clip(Emitter& e, Value* x, double low, double high);
Value* softplus(Emitter& e, Value* x);
Value* elu(Emitter& e, Value* x, float alpha);
Value* power(Emitter& e, Value* x, double exponent);
/// Over all of `axes` together. `op` is SOFTMAX or LOG_SOFTMAX.
Value* softmax(Emitter& e, Value* x, const Dims& axes, std::string_view op = "SOFTMAX");
/// `op` is ARG_MAX or ARG_MIN. The axis goes.
Value* place_of(Emitter& e, std::string_view op, Value* x, int axis, DType type = DType::kInt32);

/// The `count` largest along the last axis in falling order, and their places.
Values largest(Emitter& e, Value* x, int64_t count);

Value* filled(Emitter& e, double number, DType type, Value* sizes);
/// Makes one axis of those in [first, end).
Value* merge_axes(Emitter& e, Value* x, int first, int end);
/// Puts the axes that the int32 vector `sizes` lists in the place of `axis`.
Value* split_axis(Emitter& e, Value* x, int axis, Value* sizes);
Value* move_axis(Emitter& e, Value* x, int from, int to);
/// `x`, with axes of size 1 after its own until it has `rank`.
Value* with_trailing_axes(Emitter& e, Value* x, int rank);
/// Repeats each element `count` times along `axis`.
Value* repeat(Emitter& e, Value* x, int axis, int64_t count);
/// One amount for each axis. A negative one crops.
Value* pad(Emitter& e, Value* x, const Dims& before, const Dims& after, double value = 0);

/// `factors`, whose axes stand for the rising `axes` of `x`, in a shape that broadcasts so. Null
/// stays null.
Value* along(Emitter& e, Value* factors, const Dims& axes, const Value* x);
/// `scale` and `shift` may be null.
Value* scale_and_shift(Emitter& e, Value* x, Value* scale, Value* shift);

/// Each broadcasts to the input. `scale` and `shift` may be null.
struct BatchStatistics {
  Value* scale;
  Value* shift;
  Value* mean;
  Value* variance;
};
Value* batch_norm(Emitter& e, Value* x, const BatchStatistics& statistics, double epsilon);

/// Along the last axis. `weights` is [out, in], and `bias` may be null.
Value* dense(Emitter& e, Value* x, Value* weights, Value* bias);

/// A tensor with a label for each axis.
struct Labelled {
  Value* value;
  Dims labels;
};
/// Einstein's sum, as one matrix product. No operand repeats a label.
Value* contract(Emitter& e, Labelled a, Labelled b, const Dims& result);

/// Unrolls a short loop of known length, which then takes no subgraph.
Values run_steps(Emitter& e, Model& model, const CountedLoop& loop);

}  // namespace oned::layers
