#include <cfloat>
#include <cmath>

#include "core/import/tensorflow/call.h"

// Resizing, and the last steps of detectors.

namespace oned::tensorflow {
namespace {

Results resize(Call& c, Emitter& e) {
  Value* x = e.with_rank(c.in(), 4);
  if (c.target == "RESIZE_BILINEAR") x = e.cast(x, DType::kFloat32);
  return e.emit(c.target, {x, c.in(1)}, {c.same("align_corners"), c.same("half_pixel_centers")});
}

Results move_blocks(Call& c, Emitter& e) {
  return to_data_format(c, e,
                        e.emit(c.target, {to_channels_last(c, e, c.in())},
                               {{"block_size", c.integer("block_size")}}));
}

Results crop_and_resize(Call& c, Emitter& e) {
  return e.emit("CropAndResize",
                {e.cast(e.with_rank(c.in(), 4), DType::kFloat32), c.in(1), c.in(2), c.in(3)},
                {{"method", c.text("method", "bilinear")},
                 {"extrapolation_value", c.real("extrapolation_value", 0)}});
}

Results suppress(Call& c, Emitter& e) {
  const Term scores(e, e.with_rank(c.in(1), 1));
  const bool keeps_room = c.flag("pad_to_max_output_size"), is_soft = c.count() > 5;
  const Term most =
      keeps_room ? scores.like(c.in(2)) : scores.like(c.in(2)).at_most(scores.size(0));
  // TensorFlow removes a box above the threshold, and circle at it: so take the next float.
  const Term threshold =
      c.count() > 3 ? scores.like(c.in(3)) : scores.like(c.real("iou_threshold", 0.5F));
  Term overlap = threshold + (threshold * (0.75 * FLT_EPSILON)).at_least(FLT_MIN);
  // With a sigma, TensorFlow only lowers scores.
  if (is_soft) overlap = overlap.where(scores.like(c.in(5)) <= 0, 1 + FLT_EPSILON);
  Values inputs = {e.with_rank(c.in(), 2), scores, most, overlap,
                   c.count() > 4 ? c.in(4) : scores.like(-INFINITY)};
  if (is_soft) inputs.push_back(c.in(5));
  std::vector<DType> types(is_soft ? 3 : 2, DType::kInt32);
  if (is_soft) types[1] = DType::kFloat32;
  Values results = emit_typed(e, is_soft ? "NON_MAX_SUPPRESSION_V5" : "NON_MAX_SUPPRESSION_V4",
                              inputs, {}, types);
  for (size_t i = 0; !keeps_room && i + 1 < results.size(); ++i)
    results[i] = e.emit("SLICE", {results[i], e.integers({0}), e.unsqueeze(results.back(), 0)});
  return results;
}

/// The node that the object detection API's export for TFLite ends in.
Results post_process(Call& c, Emitter& e) {
  Attributes attributes = {c.same("max_detections"), c.same("max_classes_per_detection", 1),
                           c.same("detections_per_class", 100), c.same("use_regular_nms"),
                           c.same("num_classes")};
  for (const char* name :
       {"nms_score_threshold", "nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale"})
    attributes.push_back({name, c.real(name)});
  return emit_typed(e, c.type(), c.tensors(), attributes, std::vector(4, DType::kFloat32));
}

constexpr Lowering kLowerings[] = {
    {"CropAndResize", crop_and_resize},
    {"DepthToSpace", move_blocks, "DEPTH_TO_SPACE"},
    {"NonMaxSuppression", suppress},
    {"NonMaxSuppressionV2", suppress},
    {"NonMaxSuppressionV3", suppress},
    {"NonMaxSuppressionV4", suppress},
    {"NonMaxSuppressionV5", suppress},
    {"ResizeBilinear", resize, "RESIZE_BILINEAR"},
    {"ResizeNearestNeighbor", resize, "RESIZE_NEAREST_NEIGHBOR"},
    {"SpaceToDepth", move_blocks, "SPACE_TO_DEPTH"},
    {"TFLite_Detection_PostProcess", post_process},
};

}  // namespace

std::span<const Lowering> image_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
