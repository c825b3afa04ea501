#include "core/ops/comparison.h"

#include <compare>

#include "core/ops/integer_math.h"
#include "core/ops/wide_types.h"

namespace oned {
namespace {

template <class Op>
void infer(const Op&, Inference& io) {
  io.require_same_type(0, 1);
  if (is_narrow_integer(io.type(0)) && (io.input(0).is_quantized() || io.input(1).is_quantized())) {
    needs_per_tensor_quantization(io, io.input(0));
    needs_per_tensor_quantization(io, io.input(1));
  }
  io.set_output(0, DType::kBool, broadcast(io.shape(0), io.shape(1)));
}

void compare(const Evaluation& io, bool (*holds)(std::partial_ordering)) {
  const TensorView left = io.input(0), right = io.input(1);
  const std::span<bool> output = io.output().as<bool>();
  const auto by = [&](const auto& key) {
    for_each_broadcast(io, [&](int64_t out, int64_t a, int64_t b) {
      output[out] = holds(key(0, a) <=> key(1, b));
    });
  };
  const TensorView sides[] = {left, right};
  if (left.dtype() == DType::kString) {
    by([&](int side, int64_t i) { return sides[side].as<std::string_view>()[i]; });
  } else if (left.dtype() == DType::kUInt64) {
    by([&](int side, int64_t i) { return sides[side].as<uint64_t>()[i]; });
  } else if (left.dtype() == DType::kFloat64) {
    by([&](int side, int64_t i) { return sides[side].as<double>()[i]; });
  } else if (is_plain_integer(left.type()) || left.dtype() == DType::kBool) {
    by([&](int side, int64_t i) { return integer_at(sides[side], i); });
  } else if (left.element_size() == 1) {
    // LiteRT compares 8-bit operands in 256ths.
    const Multiplier scales[] = {Multiplier(left.affine().scale), Multiplier(right.affine().scale)};
    by([&](int side, int64_t i) {
      return scales[side]((integer_at(sides[side], i) - sides[side].affine().zero_point) * 256);
    });
  } else {
    by([&](int side, int64_t i) { return real_at(sides[side], i); });
  }
}

template <class Op, bool (*holds)(std::partial_ordering)>
void eval_comparison(const Op&, Evaluation& io) {
  compare(io, holds);
}

template <class Op, bool (*holds)(std::partial_ordering)>
constexpr OpDef comparison(std::string_view name, std::string_view options, TypeSet more = {}) {
  return define<Op, infer, eval_comparison<Op, holds>>(
      elementwise(name, options, 2, kRealTypes | kIndexTypes | kWideTypes | more));
}

void eval(const LogicalAnd&, Evaluation& io) {
  broadcast_binary<uint8_t, bool>(io, [](bool a, bool b) { return a && b; });
}

void eval(const LogicalOr&, Evaluation& io) {
  broadcast_binary<uint8_t, bool>(io, [](bool a, bool b) { return a || b; });
}

constexpr TypeSet kUnordered = {DType::kBool, DType::kString};

}  // namespace

constinit const OpDef Equal::def =
    comparison<Equal, std::is_eq>("EQUAL", "EqualOptions", kUnordered);
constinit const OpDef NotEqual::def =
    comparison<NotEqual, std::is_neq>("NOT_EQUAL", "NotEqualOptions", kUnordered);
constinit const OpDef Less::def = comparison<Less, std::is_lt>("LESS", "LessOptions");
constinit const OpDef LessEqual::def =
    comparison<LessEqual, std::is_lteq>("LESS_EQUAL", "LessEqualOptions");
constinit const OpDef Greater::def = comparison<Greater, std::is_gt>("GREATER", "GreaterOptions");
constinit const OpDef GreaterEqual::def =
    comparison<GreaterEqual, std::is_gteq>("GREATER_EQUAL", "GreaterEqualOptions");
constinit const OpDef LogicalAnd::def = define<LogicalAnd, infer, eval>(
    elementwise("LOGICAL_AND", "LogicalAndOptions", 2, {DType::kBool}));
constinit const OpDef LogicalOr::def = define<LogicalOr, infer, eval>(
    elementwise("LOGICAL_OR", "LogicalOrOptions", 2, {DType::kBool}));

}  // namespace oned
