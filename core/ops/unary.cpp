#include "core/ops/unary.h"

#include <cmath>

#include "core/ops/interpolated.h"
#include "core/ops/wide_types.h"

namespace oned {
namespace {

template <class Op>
void infer_real(const Op&, Inference& io) {
  supports_reals(io, 0);
  io.set_output(0, io.type(0), io.shape(0));
}

template <class Op>
void infer_signed(const Op&, Inference& io) {
  supports_reals_or_integers(io, 0);
  io.set_output(0, io.type(0), io.shape(0));
}

void map_any(const Evaluation& io, float (*function)(float), double (*wide)(double)) {
  if (io.input(0).dtype() != DType::kFloat64) return map_reals(io, function);
  std::ranges::transform(io.input(0).as<double>(), io.output().as<double>().begin(), wide);
}

void map_signed(const Evaluation& io, double (*real)(double), int64_t (*integer)(int64_t)) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  if (is_plain_integer(input.type())) {
    for (int64_t i = 0, count = input.elements(); i < count; ++i) {
      set_integer(output, i, integer(integer_at(input, i)));
    }
  } else if (input.dtype() == DType::kFloat64) {
    std::ranges::transform(input.as<double>(), output.as<double>().begin(), real);
  } else {
    map_reals(io, [&](float x) { return static_cast<float>(real(x)); });
  }
}

/// `quantized` stands in for `function` where the output cannot hold NaN.
void map_steep(const Evaluation& io, float (*function)(float), float (*quantized)(float),
               double (*wide)(double)) {
  const DType type = io.input(0).dtype();
  if (type == DType::kInt16) return map_interpolated(io, quantized);
  map_any(io, is_float(type) ? function : quantized, wide);
}

/// The least integer is its own negative.
int64_t negated(int64_t x) { return static_cast<int64_t>(-static_cast<uint64_t>(x)); }

void eval(const Abs&, Evaluation& io) {
  map_signed(
      io, [](double x) { return std::abs(x); }, [](int64_t x) { return x < 0 ? negated(x) : x; });
}

void eval(const Neg&, Evaluation& io) {
  map_signed(io, [](double x) { return -x; }, negated);
}

void eval(const Sign&, Evaluation& io) {
  const auto sign = []<class T>(T x) -> T { return (x > 0) - (x < 0); };
  map_signed(io, sign, sign);
}

void eval(const Floor&, Evaluation& io) { map_any(io, floorf, floor); }
void eval(const Ceil&, Evaluation& io) { map_any(io, ceilf, ceil); }
void eval(const Round&, Evaluation& io) { map_any(io, nearbyintf, nearbyint); }
void eval(const Sin&, Evaluation& io) { map_any(io, sinf, sin); }
void eval(const Cos&, Evaluation& io) { map_any(io, cosf, cos); }
void eval(const Erf&, Evaluation& io) { map_any(io, erff, erf); }
void eval(const Sqrt&, Evaluation& io) { map_any(io, sqrtf, sqrt); }
void eval(const Exp&, Evaluation& io) { map_steep(io, expf, expf, exp); }

void eval(const Log&, Evaluation& io) {
  map_steep(io, logf, [](float x) { return std::log(std::max(0.F, x)); }, log);
}

void eval(const Rsqrt&, Evaluation& io) {
  const auto inverse_root = []<class T>(T x) -> T { return 1 / std::sqrt(x); };
  map_steep(
      io, inverse_root, [](float x) { return 1 / std::sqrt(std::max(0.F, x)); }, inverse_root);
}

void eval(const Square&, Evaluation& io) {
  map_floats(io, [](auto x) { return x * x; });
}

void eval(const LogicalNot&, Evaluation& io) {
  std::ranges::transform(io.input(0).as<uint8_t>(), io.output().as<bool>().begin(),
                         [](uint8_t x) { return x == 0; });
}

template <class Op>
constexpr OpDef real(std::string_view name, std::string_view options,
                     TypeSet types = kRealTypes | kFloat64Only) {
  return define<Op, infer_real, eval>(elementwise(name, options, 1, types));
}

template <class Op>
constexpr OpDef any_signed(std::string_view name, std::string_view options) {
  return define<Op, infer_signed, eval>(
      elementwise(name, options, 1, kFloatTypes | kQuantizedTypes | kIndexTypes));
}

}  // namespace

constinit const OpDef Abs::def = any_signed<Abs>("ABS", "AbsOptions");
constinit const OpDef Neg::def = any_signed<Neg>("NEG", "NegOptions");
constinit const OpDef Sign::def = any_signed<Sign>("SIGN", "SignOptions");
constinit const OpDef Floor::def = real<Floor>("FLOOR", "");
constinit const OpDef Ceil::def = real<Ceil>("CEIL", "");
constinit const OpDef Round::def = real<Round>("ROUND", "");
constinit const OpDef Exp::def = real<Exp>("EXP", "ExpOptions");
constinit const OpDef Log::def = real<Log>("LOG", "");
constinit const OpDef Sin::def = real<Sin>("SIN", "");
constinit const OpDef Cos::def = real<Cos>("COS", "CosOptions");
constinit const OpDef Sqrt::def = real<Sqrt>("SQRT", "");
constinit const OpDef Rsqrt::def = real<Rsqrt>("RSQRT", "");
constinit const OpDef Square::def = real<Square>("SQUARE", "SquareOptions");
constinit const OpDef LogicalNot::def =
    real<LogicalNot>("LOGICAL_NOT", "LogicalNotOptions", {DType::kBool});
constinit const OpDef Erf::def =
    define<Erf, infer_real, eval>(elementwise("Erf", "", 1, kFloatTypes, Custom::kMap));

}  // namespace oned
