#include "core/ops/movement.h"

#include <bitset>
#include <utility>

#include "core/ir/evaluation.h"
#include "core/ops/integer_math.h"
#include "core/ops/strided_offset.h"

namespace oned {

Dims to_permutation(const TensorView& axes, int rank) {
  Dims permutation = to_dims(axes);
  std::bitset<kMaxRank> seen;
  for (int i = 0; i < permutation.size(); ++i) {
    permutation[i] = normalize_axis(permutation[i], rank);
    seen.set(permutation[i]);
  }
  require(permutation.size() == rank && std::cmp_equal(seen.count(), rank), permutation,
          " is not a permutation of ", rank, " axes");
  return permutation;
}

bool same_scale(const TensorType& a, const TensorType& b) {
  return !a.is_quantized() || !b.is_quantized() || a.quantization == b.quantization;
}

static void supports_copying(Inference& io, int i) {
  io.supported_if(element_size(io.type(i)) > 0, io.type(i), " is not supported");
}

static void supports_rescaling(Inference& io, int i) {
  supports_copying(io, i);
  if (!same_scale(io.input(i), io.declared(0))) supports_float_or_quantized(io, i);
}

/// Copies `count` consecutive elements, rescaling them if need be.
static void copy_run(const TensorView& from, int64_t source, const MutableTensorView& to,
                     int64_t target, int64_t count) {
  if (same_scale(from.type(), to.type())) {
    const int64_t size = from.element_size();
    std::copy_n(from.bytes() + source * size, count * size, to.bytes() + target * size);
    return;
  }
  visit_narrow_integer(from.dtype(), [&]<class T>(T) {
    for (int64_t i = 0; i < count; ++i) {
      to.as<T>()[target + i] =
          saturate<T>(rescale(from.as<T>()[source + i], from.affine(), to.affine()));
    }
  });
}

static void infer(const Transpose&, Inference& io) {
  const Shape& input = io.shape(0);
  Shape output = Shape::unknown(input.rank());
  if (io.constant_dims(1)) {
    const Dims permutation = to_permutation(*io.constant(1), input.rank());
    for (int axis = 0; axis < input.rank(); ++axis) output[axis] = input[permutation[axis]];
  }
  supports_copying(io, 0);
  io.set_output(0, io.type(0), std::move(output));
}

static void eval(const Transpose&, Evaluation& io) {
  const TensorView input = io.input(0);
  const Dims dense = input.dims().strides();
  Dims strides;
  for (const int64_t axis : to_permutation(io.input(1), input.rank())) {
    strides.push_back(dense[axis]);
  }
  StridedOffset source(io.output().dims(), strides);
  const int64_t size = input.element_size();
  std::byte* out = io.output().bytes();
  for (int64_t i = 0, count = input.elements(); i < count; ++i) {
    out = std::copy_n(input.bytes() + source.next() * size, size, out);
  }
}

constinit const OpDef Transpose::def = define<Transpose, infer, eval>(
    {.name = "TRANSPOSE", .options = "TransposeOptions", .inputs = 2, .kind = OpKind::kMovesData});

static void infer(const Concatenation& op, Inference& io) {
  Shape output = io.shape(0);
  const int axis = normalize_axis(op.axis, output.rank());
  Dim length = 0;
  for (int i = 0; i < io.input_count(); ++i) {
    io.require_same_type(0, i);
    supports_rescaling(io, i);
    Shape part = io.shape(i, output.rank());
    length = length + part[axis];
    part[axis] = output[axis] = Dim::unknown();
    require(!part.conflicts_with(output), "shapes ", io.shape(0), " and ", io.shape(i),
            " differ off axis ", axis);
    output = unify(output, part);
  }
  output[axis] = length;
  if (op.activation != Activation::kNone) supports_float_or_quantized(io, 0);
  supports_activation(io, op.activation);
  io.set_output(0, io.type(0), std::move(output));
}

static void eval(const Concatenation& op, Evaluation& io) {
  const MutableTensorView output = io.output();
  const auto [outer, length, inner] = split_at(output.dims(), op.axis);
  int64_t start = 0;
  for (int i = 0; i < io.input_count(); ++i) {
    const TensorView part = io.input(i);
    const int64_t run = part.elements() / outer;
    for (int64_t row = 0; row < outer; ++row) {
      copy_run(part, row * run, output, row * length * inner + start, run);
    }
    start += run;
  }
  if (op.activation == Activation::kNone) return;
  if (output.dtype() == DType::kFloat32) {
    for (float& x : output.as<float>()) x = activate(op.activation, x);
    return;
  }
  const IntegerRange range = clamp_range(op.activation, output.type());
  visit_narrow_integer(output.dtype(), [&]<class T>(T) {
    for (T& x : output.as<T>()) x = std::clamp<T>(x, range.min, range.max);
  });
}

constinit const OpDef Concatenation::def = define<Concatenation, infer, eval>(
    {.name = "CONCATENATION", .options = "ConcatenationOptions", .inputs = {1, Arity::kMany}});

static void infer(const Pad&, Inference& io) {
  const Shape& input = io.shape(0);
  require(is_integer(io.type(1)) && !io.shape(1).conflicts_with({input.rank(), 2}), "paddings ",
          io.input(1), " do not fit input ", input);
  Shape output = Shape::unknown(input.rank());
  if (const std::optional<TensorView> paddings = io.constant(1)) {
    for (int axis = 0; axis < input.rank(); ++axis) {
      const int64_t before = integer_at(*paddings, 2 * axis);
      const int64_t after = integer_at(*paddings, 2 * axis + 1);
      require(before >= 0 && after >= 0, "the padding of axis ", axis, " is negative");
      output[axis] = input[axis] + before + after;
    }
  }
  supports_rescaling(io, 0);
  if (io.declared(0).is_quantized()) supports_float_or_quantized(io, 0);
  io.set_output(0, io.type(0), std::move(output));
}

static void eval(const Pad&, Evaluation& io) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  std::ranges::fill(output.span(), std::byte{0});
  if (output.type().is_quantized()) {
    visit_narrow_integer(output.dtype(), [&]<class T>(T) {
      std::ranges::fill(output.as<T>(), static_cast<T>(output.affine().zero_point));
    });
  }
  const Dims dims = input.dims(), strides = output.dims().strides();
  int64_t corner = 0;
  for (int axis = 0; axis < dims.size(); ++axis) {
    corner += integer_at(io.input(1), 2 * axis) * strides[axis];
  }
  const int leading = std::max(dims.size() - 1, 0);
  const int64_t run = dims.from(leading).product(), elements = input.elements();
  StridedOffset target(dims.first(leading), strides, corner);
  for (int64_t source = 0; source < elements; source += run) {
    copy_run(input, source, output, target.next(), run);
  }
}

constinit const OpDef Pad::def =
    define<Pad, infer, eval>({.name = "PAD", .options = "PadOptions", .inputs = 2});

}  // namespace oned
