#include <numbers>

#include "core/import/onnx/formulas.h"
#include "core/import/onnx/scope.h"

namespace oned::onnx {
namespace {

Values window(Call& c, Emitter& /*e*/) {
  const DType type = dtype_of(c.integer("output_datatype", 1)),
              working = type == DType::kFloat64 ? type : DType::kFloat32;
  const Term size = c[0].scalar().as(DType::kInt32),
             period = (size - (c.integer("periodic", 1) != 0 ? 0 : 1)).as(working);
  const Term angles = size.range().as(working) * (period.like(2 * std::numbers::pi) / period),
             wave = -angles.then("COS");
  if (c.type() == "BlackmanWindow")
    return {c.widened((wave * 0.5 + (angles * 2).then("COS") * 0.08 + 0.42).as(type))};
  if (c.type() == "HannWindow") return {c.widened((wave * 0.5 + 0.5).as(type))};
  const bool is_old = c.opset < 29;
  return {c.widened((wave * c.real("beta", is_old ? 21.F / 46 : 0.46F) +
                     c.real("alpha", is_old ? 25.F / 46 : 0.54F))
                        .as(type))};
}

/// Of [..., length, 1 or 2], cut or padded to `length`.
Term transformed(Term x, Term length, bool is_inverse, bool is_one_sided) {
  const int axis = rank_of(x) - 2;
  const Term half = length / 2 + 1;
  if (is_inverse && is_one_sided) {
    // The upper half mirrors the lower. What is not given is zero.
    Emitter& e = x.emitter();
    const Term bins = length.range(), is_lower = bins < half,
               sources = bins.where(is_lower, length - bins);
    const Term given = x.gather(sources.at_most(x.size(axis) - 1), axis)
                           .where((sources < x.size(axis)).unsqueeze(1), 0);
    x = given.where(is_lower.unsqueeze(1), given * e.cast(e.integers({1, -1}), x->dtype()));
  }
  const Term y = x.with("OnedFourier", length, {{"inverse", int64_t{is_inverse}}});
  return !is_one_sided ? y : is_inverse ? y.slice(-1, 0, 1) : y.gather(half.range(), axis);
}

Values fourier(Call& c, Emitter& e) {
  const int rank = rank_of(c[0]);
  const Term given = c.optional(2) ? c[2].scalar().as(DType::kInt32)
                                   : c[0].sizes().like(c.integer("axis", c.opset < 20 ? 1 : -2));
  const Term axis = from_the_start(given, given.like(rank)),
             axes = given.like(e.integers(axes_between(0, rank)));
  const Term swap = axis.where(axes == rank - 2, axis.like(rank - 2).where(axes == axis, axes));
  const Term x = c[0].with("TRANSPOSE", swap);
  const bool is_inverse = c.integer("inverse", 0) != 0,
             is_one_sided = c.integer("onesided", 0) != 0;
  const Term length = c.optional(1)                ? c[1].scalar().as(DType::kInt32)
                      : is_inverse && is_one_sided ? (x.size(-2) - 1) * 2
                                                   : x.size(-2);
  return {transformed(x, length, is_inverse, is_one_sided).with("TRANSPOSE", swap)};
}

Values short_time_fourier(Call& c, Emitter& /*e*/) {
  const Term signal = rank_of(c[0]) == 2 ? c[0].unsqueeze(2) : c[0],
             step = c[1].scalar().as(DType::kInt32);
  const Term length = c.optional(3)   ? c[3].scalar().as(DType::kInt32)
                      : c.optional(2) ? c[2].size(0)
                                      : signal.size(1);
  const Term starts = ((signal.size(1) - length) / step + 1).range() * step;
  const Term frames = signal.gather(starts.unsqueeze(1) + length.range(), 1);
  return {transformed(c.optional(2) ? frames * c[2].unsqueeze(1) : frames, length, false,
                      c.integer("onesided", 1) != 0)};
}

constexpr Lowering kLowerings[] = {
    {"BlackmanWindow", window},
    {"DFT", fourier, "`OnedFourier`"},
    {"HammingWindow", window},
    {"HannWindow", window},
    {"STFT", short_time_fourier, "`OnedFourier`"},
};

}  // namespace

std::span<const Lowering> signal_lowerings() { return kLowerings; }

}  // namespace oned::onnx
