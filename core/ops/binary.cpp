#include "core/ops/binary.h"

#include "core/ops/integer_math.h"
#include "core/ops/wide_types.h"

namespace oned {
namespace {

template <class Op>
void infer_numbers(const Op&, Inference& io) {
  supports_reals_or_integers(io, 0);
  supports_reals_or_integers(io, 1);
  infer_broadcast(io);
}

template <class Op>
void infer_bits(const Op&, Inference& io) {
  infer_broadcast(io);
}

void on_integers(const Evaluation& io, int64_t (*function)(int64_t, int64_t)) {
  broadcast_integers(io, function);
}

template <class Real>
void on_numbers(const Evaluation& io, const Real& real, int64_t (*integer)(int64_t, int64_t)) {
  is_plain_integer(io.output().type()) ? on_integers(io, integer) : broadcast_floats(io, real);
}

bool is_uint64(const Evaluation& io) { return io.output().dtype() == DType::kUInt64; }

/// From the remainder that has the dividend's sign.
template <class T>
T floored_remainder(T truncated, T divisor) {
  return truncated != 0 && (truncated < 0) != (divisor < 0) ? truncated + divisor : truncated;
}

int64_t truncated_remainder(int64_t a, int64_t b) {
  require(b != 0, "division by zero");
  return b == -1 ? 0 : a % b;
}

void eval(const FloorDiv&, Evaluation& io) {
  on_numbers(
      io, []<class T>(T a, T b) { return static_cast<T>(std::floor(double{a} / b)); },
      [](int64_t a, int64_t b) {
        const bool rounded_up = truncated_remainder(a, b) != 0 && (a < 0) != (b < 0);
        return divide_toward_zero(a, b) - rounded_up;
      });
}

void eval(const FloorMod&, Evaluation& io) {
  if (is_uint64(io)) {
    return broadcast_binary<uint64_t>(io, [](uint64_t a, uint64_t b) {
      require(b != 0, "division by zero");
      return a % b;
    });
  }
  on_numbers(
      io, [](auto a, auto b) { return floored_remainder(std::fmod(a, b), b); },
      [](int64_t a, int64_t b) { return floored_remainder(truncated_remainder(a, b), b); });
}

int64_t integer_power(int64_t base, int64_t exponent) {
  require(exponent >= 0, "an integer's exponent cannot be ", exponent);
  uint64_t power = 1;
  for (uint64_t square = base; exponent > 0; exponent /= 2, square *= square) {
    if (exponent % 2 == 1) power *= square;
  }
  return static_cast<int64_t>(power);
}

void eval(const Pow&, Evaluation& io) {
  on_numbers(io, [](auto a, auto b) { return std::pow(a, b); }, integer_power);
}

void eval(const Atan2&, Evaluation& io) {
  broadcast_floats(io, [](auto y, auto x) { return std::atan2(y, x); });
}

void eval(const Maximum&, Evaluation& io) {
  const auto larger = []<class T>(T a, T b) -> T { return a > b ? a : b; };
  is_uint64(io) ? broadcast_binary<uint64_t>(io, larger) : on_numbers(io, larger, larger);
}

void eval(const Minimum&, Evaluation& io) {
  const auto smaller = []<class T>(T a, T b) -> T { return a < b ? a : b; };
  is_uint64(io) ? broadcast_binary<uint64_t>(io, smaller) : on_numbers(io, smaller, smaller);
}

void eval(const SquaredDifference&, Evaluation& io) {
  on_numbers(
      io, [](auto a, auto b) { return (a - b) * (a - b); },
      [](int64_t a, int64_t b) {
        return integer_power(static_cast<int64_t>(static_cast<uint64_t>(a) - b), 2);
      });
}

void eval(const BitwiseXor&, Evaluation& io) {
  on_integers(io, [](int64_t a, int64_t b) { return a ^ b; });
}

void eval(const RightShift&, Evaluation& io) {
  const int64_t farthest = 8 * io.output().element_size() - 1;
  broadcast_integers(io, [&, is_logical = is_uint64(io)](int64_t a, int64_t b) {
    const int64_t shift = std::clamp<int64_t>(b, 0, farthest);
    return is_logical ? static_cast<int64_t>(static_cast<uint64_t>(a) >> shift) : a >> shift;
  });
}

template <class Op>
constexpr OpDef numeric(std::string_view name, std::string_view options,
                        TypeSet types = kRealTypes | kIndexTypes | kFloat64Only) {
  return define<Op, infer_numbers, eval>(elementwise(name, options, 2, types));
}

constexpr TypeSet kAllNumbers = kFloatTypes | kIntegerTypes;

template <class Op>
constexpr OpDef bitwise(std::string_view name, std::string_view options) {
  return define<Op, infer_bits, eval>(elementwise(name, options, 2, kIntegerTypes));
}

}  // namespace

constinit const OpDef FloorDiv::def = numeric<FloorDiv>("FLOOR_DIV", "FloorDivOptions");
constinit const OpDef FloorMod::def =
    numeric<FloorMod>("FLOOR_MOD", "FloorModOptions", kAllNumbers);
constinit const OpDef Pow::def = numeric<Pow>("POW", "PowOptions");
constinit const OpDef Atan2::def = numeric<Atan2>("ATAN2", "ATan2Options", kFloatTypes);
constinit const OpDef Maximum::def =
    numeric<Maximum>("MAXIMUM", "MaximumMinimumOptions", kAllNumbers);
constinit const OpDef Minimum::def =
    numeric<Minimum>("MINIMUM", "MaximumMinimumOptions", kAllNumbers);
constinit const OpDef SquaredDifference::def =
    numeric<SquaredDifference>("SQUARED_DIFFERENCE", "SquaredDifferenceOptions");
constinit const OpDef BitwiseXor::def = bitwise<BitwiseXor>("BITWISE_XOR", "BitwiseXorOptions");
constinit const OpDef RightShift::def = bitwise<RightShift>("RIGHT_SHIFT", "RightShiftOptions");

}  // namespace oned
