#include "core/ops/arithmetic.h"

#include <functional>

#include "core/ops/broadcast.h"
#include "core/ops/integer_math.h"

namespace oned {

template <class Op>
static void infer(const Op& op, Inference& io) {
  io.require_same_type(0, 1);
  if (io.type(0) != DType::kInt32 && io.type(0) != DType::kInt64) {
    supports_float_or_quantized(io, 0);
    supports_float_or_quantized(io, 1);
  }
  supports_activation(io, op.activation);
  io.set_output(0, io.type(0), broadcast(io.shape(0), io.shape(1)));
}

/// `quantized` maps two operands less their zero points to the output less its zero point.
template <class Plain, class Quantized>
static void compute(const Evaluation& io, Activation activation, Plain plain, Quantized quantized) {
  const TensorType& output = io.output().type();
  if (output.dtype == DType::kFloat32) {
    return broadcast_binary<float>(
        io, [&](float a, float b) { return activate(activation, plain(a, b)); });
  }
  if (!is_narrow_integer(output.dtype)) {
    const IntegerRange range = clamp_range(activation, {output.dtype});
    return visit_type<int32_t, int64_t>(output.dtype, [&]<class T>(T) {
      broadcast_binary<T>(io, [&](uint64_t a, uint64_t b) {  // Unsigned, so that overflow wraps.
        return std::clamp<T>(static_cast<T>(plain(a, b)), range.min, range.max);
      });
    });
  }
  const IntegerRange range = clamp_range(activation, output);
  const int32_t zero_a = io.input(0).affine().zero_point, zero_b = io.input(1).affine().zero_point;
  const int64_t zero_out = io.output().affine().zero_point;
  visit_narrow_integer(output.dtype, [&]<class T>(T) {
    broadcast_binary<T>(io, [&](T a, T b) {
      return std::clamp(quantized(a - zero_a, b - zero_b) + zero_out, range.min, range.max);
    });
  });
}

template <class Op>
static void eval_additive(const Op& op, Evaluation& io) {
  using Combine = std::conditional_t<std::is_same_v<Op, Add>, std::plus<>, std::minus<>>;
  const int64_t headroom = io.output().dtype() == DType::kInt16 ? 1 << 15 : 1 << 20;
  const double a = io.input(0).affine().scale, b = io.input(1).affine().scale;
  const double common = 2 * std::max(a, b);
  const Multiplier from_a(a / common), from_b(b / common);
  const Multiplier to_output(common / (static_cast<double>(headroom) * io.output().affine().scale));
  compute(io, op.activation, Combine(), [&](int32_t x, int32_t y) {
    const int64_t left = from_a(saturate<int32_t>(x * headroom));
    return to_output(saturate<int32_t>(Combine()(left, from_b(saturate<int32_t>(y * headroom)))));
  });
}

constinit const OpDef Add::def =
    define<Add, infer, eval_additive>({.name = "ADD",
                                       .options = "AddOptions",
                                       .inputs = 2,
                                       .kind = OpKind::kElementwise,
                                       .types = kFloatOrQuantized | kIndexTypes});
constinit const OpDef Sub::def =
    define<Sub, infer, eval_additive>({.name = "SUB",
                                       .options = "SubOptions",
                                       .inputs = 2,
                                       .kind = OpKind::kElementwise,
                                       .types = kFloatOrQuantized | kIndexTypes});

static void eval(const Mul& op, Evaluation& io) {
  // In float32, as TFLite has it.
  const Multiplier to_output(io.input(0).affine().scale * io.input(1).affine().scale /
                             io.output().affine().scale);
  compute(io, op.activation, std::multiplies(),
          [&](int64_t x, int64_t y) { return to_output(saturate<int32_t>(x * y)); });
}

constinit const OpDef Mul::def =
    define<Mul, infer, eval>({.name = "MUL",
                              .options = "MulOptions",
                              .inputs = 2,
                              .kind = OpKind::kElementwise,
                              .types = kFloatOrQuantized | kIndexTypes});

}  // namespace oned
