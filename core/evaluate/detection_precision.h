#pragma once

#include <optional>

#include "core/evaluate/scorer.h"

namespace oned {

/// In pixels, from the top left corner.
struct PixelBox {
  double x;
  double y;
  double width;
  double height;
};

struct LabelledImage {
  struct Object {
    int64_t category;
    PixelBox box;
    double area;
    /// A region of many objects. Detections in it count neither as right nor as wrong.
    bool is_crowd;
  };
  /// Orders detections of equal scores.
  int64_t id;
  /// What a box's coordinates are multiplied by: the image's size, or 1.
  double x_scale = 1;
  double y_scale = 1;
  std::vector<Object> objects;
};

enum class BoxFormat { kYxyx, kXyxy, kXywh };

struct DetectionLabels {
  /// By sample.
  std::vector<LabelledImage> images;
  /// The places of the model's outputs.
  size_t boxes = 0;
  size_t classes = 1;
  size_t scores = 2;
  std::optional<size_t> count;
  BoxFormat box_format = BoxFormat::kYxyx;
  /// A class of the model, plus this, is a category.
  int64_t class_offset = 0;
};

/// COCO's twelve measures of boxes. The score is the mean average precision.
std::unique_ptr<Scorer> make_detection_scorer(DetectionLabels labels);

}  // namespace oned
