#include "core/ops/activation.h"

#include <numbers>

#include "core/ops/integer_math.h"
#include "core/ops/interpolated.h"
#include "core/ops/wide_types.h"

namespace oned {

std::optional<Activation> as_activation(const Operator& op) {
  if (op.as<Relu>()) return Relu::kActivation;
  if (op.as<Relu6>()) return Relu6::kActivation;
  if (op.as<ReluN1To1>()) return ReluN1To1::kActivation;
  return std::nullopt;
}

template <class Op>
static void infer_unary(const Op&, Inference& io) {
  supports_reals(io, 0);
  io.set_output(0, io.type(0), io.shape(0));
}

static void clamp_to(const Evaluation& io, FloatRange range) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  if (is_float(input.dtype())) {
    return map_floats(io, [&]<class T>(T x) { return std::clamp<T>(x, range.min, range.max); });
  }
  const Affine from = input.affine(), to = output.affine();
  const Multiplier scale(from.scale / to.scale);
  const auto [min, max] = clamp_range(range, output.type());
  visit_narrow_integer(input.dtype(), [&]<class T>(T) {
    std::ranges::transform(input.as<T>(), output.as<T>().begin(), [&](T x) {
      return std::clamp(int64_t{scale(x - from.zero_point)} + to.zero_point, min, max);
    });
  });
}

template <class Op>
static void eval_clamp(const Op&, Evaluation& io) {
  clamp_to(io, clamp_range(Op::kActivation));
}

static void eval(const Relu0To1&, Evaluation& io) { clamp_to(io, {0, 1}); }

float logistic(float x) { return 1 / (1 + std::exp(-x)); }

static void eval(const Logistic&, Evaluation& io) {
  map_floats(io, [](auto x) { return 1 / (1 + std::exp(-x)); });
}
static void eval(const Tanh&, Evaluation& io) {
  map_floats(io, [](auto x) { return std::tanh(x); });
}

static void eval(const Elu&, Evaluation& io) {
  map_floats(io, [](auto x) { return x < 0 ? std::expm1(x) : x; });
}

static void eval(const HardSwish&, Evaluation& io) {
  map_floats(io, []<class T>(T x) { return x * std::clamp<T>(x + 3, 0, 6) / 6; });
}

template <class T>
static T gelu(T x) {
  return x * std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
}

template <class T>
static T approximate_gelu(T x) {
  constexpr auto kRootOfTwoOverPi = T{std::numbers::sqrt2 * std::numbers::inv_sqrtpi};
  return x * (1 + std::tanh(kRootOfTwoOverPi * (x + T{0.044715} * x * x * x))) / 2;
}

static void eval(const Gelu& op, Evaluation& io) {
  if (io.input(0).dtype() == DType::kInt16)
    return map_interpolated(io, op.approximate ? approximate_gelu<float> : gelu<float>);
  map_floats(io, [&](auto x) { return op.approximate ? approximate_gelu(x) : gelu(x); });
}

constexpr auto kLeak = [](auto x, auto slope) { return x < 0 ? x * slope : x; };

static void eval(const LeakyRelu& op, Evaluation& io) {
  map_floats(io, [&](auto x) { return kLeak(x, op.alpha); });
}

template <class Op, void (*kernel)(const Op&, Evaluation&) = eval>
static constexpr OpDef unary(std::string_view name, std::string_view options = "") {
  return define<Op, infer_unary, kernel>(elementwise(name, options, 1, kRealTypes | kFloat64Only));
}

constinit const OpDef Relu::def = unary<Relu, eval_clamp>("RELU");
constinit const OpDef Relu6::def = unary<Relu6, eval_clamp>("RELU6");
constinit const OpDef ReluN1To1::def = unary<ReluN1To1, eval_clamp>("RELU_N1_TO_1");
constinit const OpDef Relu0To1::def = unary<Relu0To1>("RELU_0_TO_1");
constinit const OpDef Logistic::def = unary<Logistic>("LOGISTIC");
constinit const OpDef Tanh::def = unary<Tanh>("TANH");
constinit const OpDef Elu::def = unary<Elu>("ELU");
constinit const OpDef HardSwish::def = unary<HardSwish>("HARD_SWISH", "HardSwishOptions");
constinit const OpDef Gelu::def = unary<Gelu>("GELU", "GeluOptions");
constinit const OpDef LeakyRelu::def = unary<LeakyRelu>("LEAKY_RELU", "LeakyReluOptions");

static void infer(const Prelu&, Inference& io) {
  supports_reals(io, 0);
  if (is_integer(io.type(0))) {
    io.supported_if(io.input(1).is_quantized(), "the slopes are not quantized");
  } else {
    io.require_same_type(0, 1);
  }
  io.set_output(0, io.type(0), broadcast(io.shape(0), io.shape(1)));
}

static void eval(const Prelu&, Evaluation& io) { broadcast_floats(io, kLeak); }

constinit const OpDef Prelu::def =
    define<Prelu, infer, eval>(elementwise("PRELU", "", 2, kRealTypes | kFloat64Only));

template <class Op>
static void infer_softmax(const Op&, Inference& io) {
  require(io.shape(0).rank() > 0, "the input is a scalar");
  supports_reals(io, 0);
  const DType type = io.declared(0).dtype;
  io.supported_if(is_narrow_integer(io.type(0)) ? is_narrow_integer(type) : type == io.type(0),
                  type, " output is not supported with ", io.type(0), " input");
  io.set_output(0, type, io.shape(0));
}

/// Writes `finish(logit, rest)`, where a row's largest logit is 0 and `rest` adds the exponentials
/// of the others.
static void normalize_rows(const Evaluation& io, double beta, double (*finish)(double, double)) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  const int64_t length = input.dims().back(), elements = input.elements();
  const double factor = beta * (is_float(input.dtype()) ? 1 : input.affine().scale);
  for (int64_t first = 0; first < elements; first += length) {
    const auto logit = [&](int64_t i) { return number_at(input, first + i) * factor; };
    int64_t best = 0;
    for (int64_t i = 1; i < length; ++i) best = logit(i) > logit(best) ? i : best;
    const double largest = logit(best);
    double rest = std::isfinite(largest) ? 0 : NAN;
    for (int64_t i = 0; i < length; ++i) rest += i == best ? 0 : std::exp(logit(i) - largest);
    for (int64_t i = 0; i < length; ++i) {
      const double y = finish(logit(i) - largest, rest);
      is_float(output.dtype()) ? set_number(output, first + i, y)
                               : set_real(output, first + i, static_cast<float>(y));
    }
  }
}

static void run_tabulated(const TabulatedSoftmax& softmax, const Evaluation& io) {
  const int64_t length = io.input(0).dims().back();
  const std::span<const int16_t> input = io.input(0).as<int16_t>();
  for (int64_t first = 0; first < std::ssize(input); first += length) {
    const std::span<const int16_t> logits = input.subspan(first, length);
    const std::span<int16_t> out = io.output().as<int16_t>().subspan(first, length);
    const int32_t largest = std::ranges::max(logits);
    for (int64_t i = 0; i < length; ++i) out[i] = softmax.power(largest - logits[i]);
    TabulatedSoftmax::normalize(out);
  }
}

static void eval(const Softmax& op, Evaluation& io) {
  if (const auto softmax = TabulatedSoftmax::of(io.input(0).type(), io.output().type(), op.beta)) {
    return run_tabulated(*softmax, io);
  }
  normalize_rows(io, op.beta,
                 [](double logit, double rest) { return std::exp(logit) / (1 + rest); });
}

static void eval(const LogSoftmax&, Evaluation& io) {
  normalize_rows(io, 1, [](double logit, double rest) { return logit - std::log1p(rest); });
}

constinit const OpDef Softmax::def = define<Softmax, infer_softmax, eval>(
    {.name = "SOFTMAX", .options = "SoftmaxOptions", .types = kRealTypes | kFloat64Only});
constinit const OpDef LogSoftmax::def = define<LogSoftmax, infer_softmax, eval>(
    {.name = "LOG_SOFTMAX", .options = "LogSoftmaxOptions", .types = kRealTypes | kFloat64Only});

}  // namespace oned
