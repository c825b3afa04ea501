#include <cmath>

#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"
#include "core/ops/extensions.h"

namespace oned::onnx {
namespace {

Values suppress(Call& c, Emitter& e) {
  Term boxes(e, e.with_rank(c[0], 3));
  if (c.integer("center_point_box", 0) != 0) {
    const Term centres = boxes.slice(2, 0, 2), halves = boxes.slice(2, 2) / 2;
    boxes = boxes.like(e.join({centres - halves, centres + halves}, 2));
  }
  const auto given = [&](size_t input, double otherwise) {
    return c.optional(input) ? c[input] : boxes.like(otherwise);
  };
  Value* most = c.optional(2) ? c[2] : e.scalar(0, DType::kInt64);
  const Term kept(e, e.emit("OnedSuppressBoxes",
                            {boxes, e.with_rank(c[1], 3), given(3, 0), given(4, -INFINITY), most}));
  const Term places = (kept >= 0).then("WHERE");
  return {e.join(
      {places.slice(1, 0, 2), kept.with("GATHER_ND", places).as(DType::kInt64).unsqueeze(1)}, 1)};
}

Values roi_align(Call& c, Emitter& e) {
  const bool is_half_pixel = c.opset >= 16 && c.choice("coordinate_transformation_mode",
                                                       {"half_pixel", "output_half_pixel"}) == 0;
  const Attributes attributes = {
      {"height", c.integer("output_height", 1)},   {"width", c.integer("output_width", 1)},
      {"samples", c.integer("sampling_ratio", 0)}, {"scale", c.real("spatial_scale", 1)},
      {"half_pixel", int64_t{is_half_pixel}},      {"takes_max", c.choice("mode", {"avg", "max"})}};
  return {
      e.transpose(e.emit("OnedRoiAlign",
                         {c[0].transpose({0, 2, 3, 1}), e.with_rank(c[1], 2), e.with_rank(c[2], 1)},
                         attributes),
                  {0, 3, 1, 2})};
}

Values grid_sample(Call& c, Emitter& /*e*/) {
  const int word = c.choice("mode", {"linear", "cubic", "nearest", "bilinear", "bicubic"});
  const Attributes attributes = {
      {"mode", (word + GridSample::kLinear) % 3},
      {"outside", c.choice("padding_mode", {"zeros", "border", "reflection"})},
      {"align_corners", c.integer("align_corners", 0)}};
  const Term x = is_float(c[0]->dtype()) ? c[0] : c[0].as(DType::kFloat32);
  return {
      channels_first(channels_last(x).with("OnedGridSample", c[1], attributes)).as(c[0]->dtype())};
}

Values affine_grid(Call& c, Emitter& e) {
  const Term theta = c[0], sizes = c[1].as(DType::kInt32).slice(0, 2);
  const int rank = normalize_axis(size_of(sizes, 0), 4);
  Term grid = theta.at(rank, 2);
  for (int axis = 0; axis < rank; ++axis) {
    const Term size = sizes.at(axis).as(theta->dtype()),
               index = sizes.at(axis).range().as(theta->dtype());
    const Term places = (c.integer("align_corners", 0) != 0 ? index * 2 / (size - 1).at_least(1)
                                                            : (index * 2 + 1) / size) -
                        1;
    // [batch, axes so far..., this axis, coordinates]
    const Term column = theta.at(rank - 1 - axis, 2)
                            .reshape_to({theta.sizes(0, 1), e.integers(Dims::filled(axis + 1, 1)),
                                         theta.sizes(1, 2)});
    grid = grid.unsqueeze(-2) + places.unsqueeze(1) * column;
  }
  return {grid};
}

constexpr Lowering kLowerings[] = {
    {"AffineGrid", affine_grid},
    {"GridSample", grid_sample, "`OnedGridSample`; no float64"},
    {"NonMaxSuppression", suppress, "`OnedSuppressBoxes`"},
    {"RoiAlign", roi_align, "`OnedRoiAlign`; no float64"},
};

}  // namespace

std::span<const Lowering> detection_lowerings() { return kLowerings; }

}  // namespace oned::onnx
