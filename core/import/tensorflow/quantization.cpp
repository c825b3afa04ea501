#include <cfloat>

#include "core/import/tensorflow/call.h"

namespace oned::tensorflow {
namespace {

int64_t checked_bits(int64_t bits) {
  require(2 <= bits && bits <= 24, "num_bits cannot be ", bits);
  return bits;
}

/// Halves go up.
Term nearest(Term x) { return (x + 0.5).then("FLOOR"); }

/// Moves the range so that zero is one of its levels, and rounds to those.
Term fake_quantized(Call& c, Term x, Term min, Term max) {
  const int steps =
      (1 << checked_bits(c.integer("num_bits", 8))) - (c.flag("narrow_range") ? 2 : 1);
  if (min->is_constant() && max->is_constant() && min->shape().rank() + max->shape().rank() == 0) {
    const auto low = static_cast<float>(number_at(min->view(), 0)),
               high = static_cast<float>(number_at(max->view(), 0));
    if (low == 0 && high == 0) return filled(x.emitter(), x.sizes(), x.like(0));
    return x.then("FAKE_QUANT",
                  {{"min", low}, {"max", high}, c.same("num_bits", 8), c.same("narrow_range")});
  }
  const Term scale = ((max - min) / steps).at_least(FLT_MIN);
  const Term below_zero = nearest(-min / scale).at_least(0).at_most(steps);
  const Term least = -below_zero * scale, most = (-below_zero + steps) * scale;
  return nearest((x.at_most(most).at_least(least) - least) * (x.like(1) / scale)) * scale + least;
}

Results fake_quantize(Call& c, Emitter& e) {
  const Term x(e, c.in());
  if (c.count() > 1) return fake_quantized(c, x, x.like(c.in(1)), x.like(c.in(2)));
  return fake_quantized(c, x, x.like(c.real("min", -6)), x.like(c.real("max", 6)));
}

/// Rounds to a grid that has zero at level 0, and the coarser of the steps that the two ends need.
Results quantize_and_dequantize(Call& c, Emitter& e) {
  const Term x(e, c.in());
  const bool has_range = c.flag("range_given", c.count() == 4);
  const int64_t bits =
      checked_bits(c.count() == 4 ? c.constant_integer(3) : c.integer("num_bits", 8));
  const int64_t lowest = c.flag("signed_input", true) ? -(1 << (bits - 1)) : 0;
  const int64_t highest = lowest + (1 << bits) - 1;
  const int64_t least = lowest + int64_t{c.flag("narrow_range") && lowest < 0};

  const int64_t channels = c.integer("axis", -1);
  Dims others;
  for (int axis = 0; axis < rank_of(x); ++axis) {
    if (axis != channels) others.push_back(axis);
  }
  const auto end = [&](int input, const char* reduction) {
    if (!has_range) return x.reduce(reduction, others);
    Term given = x.like(c.in(input));
    for (int64_t axis = channels + 1; channels >= 0 && axis < rank_of(x); ++axis)
      given = given.unsqueeze(-1);
    return given;
  };
  const auto scale_for = [&](int64_t level, Term value) {
    return (x.like(level) / value).where(value * level > 0, FLT_MAX);
  };
  const Term scale =
      scale_for(least, end(1, "REDUCE_MIN")).at_most(scale_for(highest, end(2, "REDUCE_MAX")));
  const std::string mode = c.text("round_mode", "HALF_TO_EVEN");
  require(mode == "HALF_TO_EVEN" || mode == "HALF_UP", "round_mode ", mode, " is not supported");
  const Term level = mode == "HALF_UP" ? nearest(x * scale) : (x * scale).then("ROUND");
  return (has_range ? level.at_least(least).at_most(highest) : level) / scale;
}

Results dequantize(Call& c, Emitter& e) {
  require(c.integer("axis", -1) == -1, "attribute axis is not supported");
  require(is_integer(c.in()->dtype()), "its input is ", c.in()->dtype());
  const auto [lowest, highest] = integer_range(c.in()->dtype());
  const Term x = Term(e, c.in()).as(DType::kFloat32), min(e, c.in(1)), max(e, c.in(2));
  const std::string mode = c.text("mode", "MIN_COMBINED");
  const int64_t least = lowest + int64_t{c.flag("narrow_range")};
  if (mode == "SCALED")
    return x * (lowest == 0 ? max / highest : (max / highest).at_least(min / least));
  require(mode == "MIN_COMBINED" || mode == "MIN_FIRST", "mode ", mode, " is not supported");
  const Term step = (max - min) / (static_cast<double>(highest) - static_cast<double>(lowest));
  if (mode == "MIN_COMBINED") return (x - lowest) * step + min;
  const Term start =
      (nearest(min.then("ABS") / step) * min.then("SIGN") * step).where(step != 0, min);
  return (x - lowest) * step + start;
}

constexpr Lowering kLowerings[] = {
    {"Dequantize", dequantize, "", "one range for the tensor"},
    {"FakeQuantWithMinMaxArgs", fake_quantize},
    {"FakeQuantWithMinMaxVars", fake_quantize},
    {"FakeQuantWithMinMaxVarsPerChannel", fake_quantize},
    {"QuantizeAndDequantizeV2", quantize_and_dequantize},
    {"QuantizeAndDequantizeV3", quantize_and_dequantize},
    {"QuantizeAndDequantizeV4", quantize_and_dequantize},
};

}  // namespace

std::span<const Lowering> quantization_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
