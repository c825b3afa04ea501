#include "core/ops/arithmetic.h"

#include <complex>
#include <functional>

#include "core/ops/integer_math.h"
#include "core/ops/wide_types.h"

namespace oned {

constexpr TypeSet kArithmeticTypes = kRealTypes | kIndexTypes | kWideTypes;

template <class Op>
static void infer(const Op& op, Inference& io) {
  supports_reals_or_integers(io, 0);
  supports_reals_or_integers(io, 1);
  supports_activation(io, op.activation);
  constexpr TypeSet kUnclamped = {DType::kComplex64, DType::kFloat64, DType::kUInt64};
  io.supported_if(!kUnclamped.contains(io.type(0)) || op.activation == Activation::kNone,
                  io.type(0), " takes no activation");
  infer_broadcast(io);
}

/// Folding a batch norm scales every weight of a model, so plain floats go a row at a time.
template <class Function>
static void on_float_rows(const Evaluation& io, Function function) {
  const Dims dims = io.output().dims(), leading = dims.first(dims.size() - 1);
  const Dims a = broadcast_strides(io.input(0).dims(), dims.size()),
             b = broadcast_strides(io.input(1).dims(), dims.size());
  const int64_t width = dims.back(), a_step = a.back(), b_step = b.back();
  StridedOffset a_rows(leading, a), b_rows(leading, b);
  const float *left = io.input(0).as<float>().data(), *right = io.input(1).as<float>().data();
  for (std::span<float> out = io.output().as<float>(); !out.empty(); out = out.subspan(width)) {
    const float *x = left + a_rows.next(), *y = right + b_rows.next();
    for (int64_t i = 0; i < width; ++i) out[i] = function(x[i * a_step], y[i * b_step]);
  }
}

template <class Function>
static void on_reals(const Evaluation& io, Activation activation, Function function) {
  if (io.output().dtype() == DType::kFloat64) return broadcast_binary<double>(io, function);
  if (io.output().dtype() == DType::kFloat32 && activation == Activation::kNone &&
      io.output().rank() > 0)
    return on_float_rows(io, function);
  broadcast_reals(io, [&](float a, float b) { return activate(activation, function(a, b)); });
}

/// `function` may overflow: its result wraps to the output's type before the activation.
template <class Function>
static void on_integers(const Evaluation& io, Activation activation, Function function) {
  const DType type = io.output().dtype();
  if (activation == Activation::kNone) return broadcast_integers(io, function);
  const auto [min, max] = clamp_range(activation, {type});
  broadcast_integers(io, [&](int64_t a, int64_t b) {
    return std::clamp(wrap_to(type, function(a, b)), min, max);
  });
}

/// `function` maps two operands less their zero points to the output less its zero point.
template <class Function>
static void on_quantized(const Evaluation& io, Activation activation, Function function) {
  const auto [min, max] = clamp_range(activation, io.output().type());
  const int32_t zero_a = io.input(0).affine().zero_point, zero_b = io.input(1).affine().zero_point;
  const int64_t zero_out = io.output().affine().zero_point;
  visit_narrow_integer(io.output().dtype(), [&]<class T>(T) {
    broadcast_binary<T>(io, [&](T a, T b) {
      return std::clamp(function(a - zero_a, b - zero_b) + zero_out, min, max);
    });
  });
}

std::optional<std::pair<int, int>> Additive::aligning_shifts(const TensorType& first,
                                                             const TensorType& second,
                                                             const TensorType& output) const {
  if (!pot_scale_int16 || output.dtype != DType::kInt16) return std::nullopt;
  const std::optional<int> a = exact_log2(first.quantization.affine().scale);
  const std::optional<int> b = exact_log2(second.quantization.affine().scale);
  const std::optional<int> out = exact_log2(output.quantization.affine().scale);
  if (!a || !b || out != std::max(*a, *b)) return std::nullopt;
  return std::pair(*out - *a, *out - *b);
}

/// a + sign * b.
static void add(const Additive& op, const Evaluation& io, int sign) {
  const TensorType& output = io.output().type();
  if (is_float(output.dtype) || !is_clamp(op.activation)) {
    return on_reals(io, op.activation,
                    [&]<class T>(T a, T b) { return a + static_cast<T>(sign) * b; });
  }
  if (is_plain_integer(output)) {
    return on_integers(io, op.activation, [&](uint64_t a, uint64_t b) { return a + sign * b; });
  }
  const bool is_wide = output.dtype == DType::kInt16;
  if (const auto shifts = op.aligning_shifts(io.input(0).type(), io.input(1).type(), output)) {
    return on_quantized(io, op.activation, [&](int32_t x, int32_t y) {
      return rounding_shift(x, shifts->first) + sign * rounding_shift(y, shifts->second);
    });
  }
  const int64_t headroom = is_wide ? 1 << 15 : 1 << 20;
  const double a = io.input(0).affine().scale, b = io.input(1).affine().scale;
  const double common = 2 * std::max(a, b);
  const Multiplier from_a(a / common), from_b(b / common);
  const Multiplier to_output(common / (static_cast<double>(headroom) * io.output().affine().scale));
  on_quantized(io, op.activation, [&](int32_t x, int32_t y) {
    const int64_t left = from_a(saturate<int32_t>(x * headroom));
    const int64_t right = from_b(saturate<int32_t>(y * headroom));
    return to_output(saturate<int32_t>(left + sign * right));
  });
}

static void eval(const Add& op, Evaluation& io) { add(op, io, 1); }
static void eval(const Sub& op, Evaluation& io) { add(op, io, -1); }
static void eval(const AddV2&, Evaluation& io) { add({}, io, 1); }
static void infer(const AddV2&, Inference& io) { infer(Add{}, io); }

static void eval(const Mul& op, Evaluation& io) {
  const TensorType& output = io.output().type();
  if (is_float(output.dtype) || !is_clamp(op.activation)) {
    return on_reals(io, op.activation, std::multiplies());
  }
  if (is_plain_integer(output)) return on_integers(io, op.activation, std::multiplies<uint64_t>());
  if (output.dtype == DType::kComplex64) {
    return broadcast_binary<std::complex<float>>(io, std::multiplies());
  }
  // In float32, as TFLite has it.
  const Multiplier to_output(io.input(0).affine().scale * io.input(1).affine().scale /
                             io.output().affine().scale);
  on_quantized(io, op.activation,
               [&](int64_t x, int64_t y) { return to_output(saturate<int32_t>(x * y)); });
}

static void eval(const Div& op, Evaluation& io) {
  const TensorType& output = io.output().type();
  if (output.dtype == DType::kUInt64) {
    return broadcast_binary<uint64_t>(io, [](uint64_t a, uint64_t b) {
      require(b != 0, "division by zero");
      return a / b;
    });
  }
  if (is_plain_integer(output)) return on_integers(io, op.activation, divide_toward_zero);
  // A small divisor may well be quantized to zero. The quotient then saturates.
  on_reals(io, op.activation, std::divides());
}

constinit const OpDef Add::def =
    define<Add, infer, eval>(elementwise("ADD", "AddOptions", 2, kArithmeticTypes));
constinit const OpDef Sub::def =
    define<Sub, infer, eval>(elementwise("SUB", "SubOptions", 2, kArithmeticTypes));
constinit const OpDef Mul::def = define<Mul, infer, eval>(
    elementwise("MUL", "MulOptions", 2, kArithmeticTypes | TypeSet{DType::kComplex64}));
constinit const OpDef Div::def =
    define<Div, infer, eval>(elementwise("DIV", "DivOptions", 2, kArithmeticTypes));
constinit const OpDef AddV2::def =
    define<AddV2, infer, eval>(elementwise("AddV2", "", 2, kArithmeticTypes, Custom::kMap));

static void infer(const AddN&, Inference& io) {
  Shape shape = io.shape(0);
  for (int i = 0; i < io.input_count(); ++i) {
    if (is_narrow_integer(io.type(0))) supports_reals(io, i);
    io.require_same_type(0, i);
    shape = unify(shape, io.shape(i));
  }
  io.set_output(0, io.type(0), shape);
}

/// Finishes each element before the next, so the output may lie on any input.
template <class T>
static void add_all(const Evaluation& io) {
  const std::span<const T*> terms = io.scratch<const T*>(io.input_count());
  for (int i = 0; i < io.input_count(); ++i) terms[i] = io.input(i).as<T>().data();
  const std::span<T> out = io.output().as<T>();
  for (size_t i = 0; i < out.size(); ++i) {
    T sum = 0;
    for (const T* term : terms) sum += term[i];
    out[i] = sum;
  }
}

static void add_all_quantized(const Evaluation& io) {
  for (int64_t at = 0, count = io.output().elements(); at < count; ++at) {
    float sum = 0;
    for (int i = 0; i < io.input_count(); ++i) sum += real_at(io.input(i), at);
    set_real(io.output(), at, sum);
  }
}

static void eval(const AddN&, Evaluation& io) {
  if (is_narrow_integer(io.output().dtype())) return add_all_quantized(io);
  if (io.output().dtype() == DType::kFloat32) return add_all<float>(io);
  io.output().dtype() == DType::kInt32 ? add_all<uint32_t>(io) : add_all<uint64_t>(io);
}

constinit const OpDef AddN::def = define<AddN, infer, eval>(
    elementwise("ADD_N", "AddNOptions", {1, Arity::kMany}, kFloatOrQuantized | kIndexTypes));

}  // namespace oned
