#include "core/ops/reduction.h"

#include <utility>

#include "core/ir/evaluation.h"
#include "core/ops/integer_math.h"
#include "core/ops/strided_offset.h"

namespace oned {

std::bitset<kMaxRank> reduced_axes(const TensorView& axes, int rank) {
  std::bitset<kMaxRank> reduced;
  for (int64_t i = 0; i < axes.elements(); ++i) {
    reduced.set(normalize_axis(integer_at(axes, i), rank));
  }
  return reduced;
}

static Shape reduced_shape(const Reduction& op, const Inference& io) {
  const Shape& input = io.shape(0);
  require(is_integer(io.type(1)), "the axes are ", io.type(1));
  const std::optional<TensorView> axes = io.constant(1);
  if (!axes) return op.keep_dims ? Shape::unknown(input.rank()) : Shape::unranked();
  const auto reduced = reduced_axes(*axes, input.rank());
  Shape output;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis] || op.keep_dims) output.push_back(reduced[axis] ? 1 : input[axis]);
  }
  return output;
}

/// Writes `finish(sum, count)` for each group of elements that reduces to one output.
template <class T, class Sum, class Finish>
static void sum_groups(const Evaluation& io, const Finish& finish) {
  const TensorView input = io.input(0);
  const Dims dims = input.dims(), strides = dims.strides();
  const auto reduced = reduced_axes(io.input(1), dims.size());
  Dims kept = dims, group = dims;
  for (int axis = 0; axis < dims.size(); ++axis) (reduced[axis] ? kept : group)[axis] = 1;
  const int64_t count = group.product();
  StridedOffset first(kept, strides);
  for (T& out : io.output().as<T>()) {
    StridedOffset member(group, strides, first.next());
    Sum sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += input.as<T>()[member.next()];
    out = finish(sum, count);
  }
}

static void infer(const Mean& op, Inference& io) {
  supports_float_or_quantized(io, 0);
  io.set_output(0, io.type(0), reduced_shape(op, io));
}

static void eval(const Mean&, Evaluation& io) {
  if (io.input(0).dtype() == DType::kFloat32) {
    return sum_groups<float, double>(io, [](double sum, double count) { return sum / count; });
  }
  const Affine from = io.input(0).affine(), to = io.output().affine();
  const Multiplier scale(double{from.scale} / to.scale);
  visit_narrow_integer(io.input(0).dtype(), [&]<class T>(T) {
    sum_groups<T, int64_t>(io, [&](int64_t sum, int64_t count) {
      const int64_t centred = sum - count * from.zero_point;
      if (count == 0) return saturate<T>(to.zero_point);
      if (!std::in_range<int32_t>(centred)) {
        return saturate<T>(rescale(static_cast<double>(sum) / count, from, to));
      }
      return saturate<T>(int64_t{scale.divided_by(count)(centred)} + to.zero_point);
    });
  });
}

constinit const OpDef Mean::def = define<Mean, infer, eval>(
    {.name = "MEAN", .options = "ReducerOptions", .inputs = 2, .types = kFloatOrQuantized});

}  // namespace oned
