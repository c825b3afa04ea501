#pragma once

#include "core/ir/operator.h"

namespace oned {

// A box is (y, x, y, x) of two opposite corners. Of equal scores the earlier box wins. Outputs have
// room for the most boxes that may be chosen, and are zero past those that were.

/// Inputs (boxes, scores, most boxes, overlap threshold, score threshold). Outputs (indices,
/// count).
struct NonMaxSuppressionV4 {
  static const OpDef def;
};

/// With a sixth input, sigma, an overlap below the threshold lowers a box's score by a Gaussian.
/// Outputs (indices, scores, count).
struct NonMaxSuppressionV5 {
  static const OpDef def;
};

/// An SSD's last step. Inputs (offsets [1, boxes, 4 or more], scores [1, boxes, classes], anchors
/// [boxes, 4]), with a background class first if there is one more than `num_classes`. Outputs
/// (boxes, classes, scores, count), all float32.
struct DetectionPostProcess {
  static const OpDef def;
  int32_t max_detections = 0;
  int32_t max_classes_per_detection = 1;
  int32_t detections_per_class = 100;
  /// Whether each class suppresses on its own, or each box takes part with its best score.
  bool use_regular_nms = false;
  float nms_score_threshold = 0;
  float nms_iou_threshold = 0;
  int32_t num_classes = 0;
  float y_scale = 0;
  float x_scale = 0;
  float h_scale = 0;
  float w_scale = 0;

  void fields(Fields& f) {
    f("max_detections", max_detections)("max_classes_per_detection", max_classes_per_detection);
    f("detections_per_class", detections_per_class)("use_regular_nms", use_regular_nms);
    f("nms_score_threshold", nms_score_threshold)("nms_iou_threshold", nms_iou_threshold);
    f("num_classes", num_classes);
    f("y_scale", y_scale)("x_scale", x_scale)("h_scale", h_scale)("w_scale", w_scale);
  }
};

}  // namespace oned
