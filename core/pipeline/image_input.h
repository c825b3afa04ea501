#pragma once

#include "core/ir/graph.h"
#include "core/pipeline/preprocessing.h"

namespace oned {

/// Makes tensors of images for one input of a model.
class ImageInput {
 public:
  /// Fails if the input takes no image, or not with this preprocessing.
  ImageInput(const ValueInfo& input, Preprocessing preprocessing);

  /// The tensor has the input's quantization.
  Tensor tensor_of(const Image& image) const;

  /// Whether the pixels are a quantized input's integers, and not the numbers that those stand for.
  bool takes_pixels_as_stored() const { return takes_pixels_as_stored_; }
  /// A warning if the input cannot hold much of what the preprocessing gives. Else empty.
  std::string clipping() const;

 private:
  void find_axes();
  void find_sizes();
  void choose_arithmetic();
  /// For the rows and the columns.
  std::array<AxisResize, 2> resizing(const Image& image) const;
  double number_for(int channel, double pixel) const;

  ValueInfo input_;
  Preprocessing how_;
  bool has_channels_first_ = false;
  int channels_ = 0;
  /// The width's axis follows it.
  int height_axis_ = 0;
  std::array<std::optional<int64_t>, 2> size_;
  bool takes_pixels_as_stored_ = false;
};

}  // namespace oned
