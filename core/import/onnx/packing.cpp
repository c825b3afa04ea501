#include <bit>

#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"
#include "core/import/onnx/source.h"

namespace oned::onnx {
namespace {

/// A number is `digits` digits of a base, the lowest first.
struct Numeral {
  int64_t base;
  int64_t digits;

  Term place_values(Emitter& e) const {
    std::vector<int64_t> values(digits, 1);
    for (int64_t i = 1; i < digits; ++i) values[i] = values[i - 1] * base;
    return {e, e.constant(Tensor::of({digits}, values))};
  }

  /// Along the last axis, which zeros fill up.
  Term to_numbers(Term x) const {
    Emitter& e = x.emitter();
    const int last = rank_of(x) - 1;
    const Term count = (x.sizes(last) + (digits - 1)) / digits;
    Value* lacking = e.join({e.integers(Dims::filled(last, 0)), count * digits - x.sizes(last)});
    const Term whole = x.with("PAD", e.stack({e.integers(Dims::filled(last + 1, 0)), lacking}, 1));
    return (whole.reshape_to({x.sizes(0, last), count, e.integers({digits})}) * place_values(e))
        .reduce("SUM", {-1}, false);
  }

  Term to_digits(Term x) const {
    return merge_last_axes(x.unsqueeze(-1) / place_values(x.emitter()) % base);
  }
};

/// How codes make a group, and how bits make that.
std::pair<Numeral, Numeral> groups_of(Call& c) {
  const bool has_bits = c.attribute("bits") != nullptr;
  const Numeral codes = has_bits
                            ? Numeral{int64_t{1} << std::clamp<int64_t>(c.integer("bits"), 0, 9), 1}
                            : Numeral{c.integer("radix"), c.integer("group_size")};
  require(2 <= codes.base && codes.base <= 256 && codes.digits > 0, "its codes are invalid");
  int64_t groups = 1;
  for (int64_t i = 0; i < codes.digits; ++i)
    require(!__builtin_mul_overflow(groups, codes.base, &groups), "its groups are too large");
  return {codes, {2, static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(groups - 1)))}};
}

Numeral words_of(DType type) {
  require(type == DType::kUInt8 || type == DType::kUInt32, "its words cannot be ", type);
  return {2, 8 * element_size(type)};
}

Values pack(Call& c, Emitter& /*e*/) {
  const auto [codes, bits] = groups_of(c);
  const DType type = dtype_of(c.integer("output_type", 2));
  const int axis = c.axis(c[0], -1);
  return {
      words_of(type)
          .to_numbers(bits.to_digits(codes.to_numbers(c[0].swap_axes(axis, -1).as(DType::kInt64))))
          .as(type)
          .swap_axes(axis, -1)};
}

Values unpack(Call& c, Emitter& /*e*/) {
  const auto [codes, bits] = groups_of(c);
  const int axis = c.axis(c[0], -1);
  const Term all = codes.to_digits(bits.to_numbers(
      words_of(c[0]->dtype()).to_digits(c[0].swap_axes(axis, -1).as(DType::kInt64))));
  return {all.gather(c[1].scalar().range(), -1).as(DType::kUInt8).swap_axes(axis, -1)};
}

constexpr Lowering kLowerings[] = {
    {"Pack", pack},
    {"Unpack", unpack},
};

}  // namespace

std::span<const Lowering> packing_lowerings() { return kLowerings; }

}  // namespace oned::onnx
