#include "core/pipeline/image_input.h"

#include <cmath>

#include "core/ops/elements.h"

namespace oned {
namespace {

using enum Preprocessing::Layout;
using enum Preprocessing::Resize;

/// Grey, colour, or colour and alpha.
bool counts_channels(const Dim& dim) { return dim.is(1) || dim.is(3) || dim.is(4); }

/// Red, green, blue and alpha.
std::array<double, 4> colour_at(const float* pixel, int channels) {
  const double alpha = channels % 2 == 0 ? pixel[channels - 1] : 255;
  if (channels < 3) return {pixel[0], pixel[0], pixel[0], alpha};
  return {pixel[0], pixel[1], pixel[2], alpha};
}

/// By ITU-R BT.601.
double grey_of(const std::array<double, 4>& colour) {
  return (299 * colour[0] + 587 * colour[1] + 114 * colour[2]) / 1000;
}

}  // namespace

ImageInput::ImageInput(const ValueInfo& input, Preprocessing preprocessing)
    : input_(input), how_(std::move(preprocessing)) {
  const TensorType& type = input.type;
  if (!type.shape.has_rank() && how_.layout) input_.type.shape = Shape::unknown(4);
  with_context(concat("input '", input.name, "' (", type.dtype, type.shape, ")"), [&] {
    require(kFloatTypes.contains(type.dtype) || kIntegerTypes.contains(type.dtype),
            "its type takes no image");
    find_axes();
    find_sizes();
    choose_arithmetic();
  });
}

void ImageInput::find_axes() {
  const Shape& shape = input_.type.shape;
  require(shape.has_rank(), "its rank is unknown; give --image_layout nhwc or nchw");
  require(shape.rank() == 3 || shape.rank() == 4, "an image needs an input of 3 or 4 axes");
  require(shape.rank() == 3 || shape[0].value_or(1) == 1,
          "an image needs a batch of 1; `onecc resize` changes that");
  const Dim &first = shape[shape.rank() - 3], &last = shape.back();
  if (how_.layout) {
    has_channels_first_ = how_.layout == kChannelsFirst;
  } else if (counts_channels(first) != counts_channels(last)) {
    has_channels_first_ = counts_channels(first);
  } else {
    require(first.is_known() != last.is_known() || (first.is_known() && !counts_channels(first)),
            "its channels could come first or last; give --image_layout nhwc or nchw");
    has_channels_first_ = last.is_known();
  }
  const Dim& channels = has_channels_first_ ? first : last;
  require(counts_channels(channels) || !channels.is_known(),
          "an image needs an axis of 1, 3 or 4 channels");
  // In [?, 28, 28], the open axis is the batch of grey images.
  const bool is_batch = shape.rank() == 3 && has_channels_first_ && !how_.layout;
  channels_ = static_cast<int>(channels.value_or(is_batch ? 1 : 3));
  height_axis_ = shape.rank() - (has_channels_first_ ? 2 : 3);
}

void ImageInput::find_sizes() {
  for (int side = 0; side < 2; ++side) {
    const Dim& dim = input_.type.shape[height_axis_ + side];
    require(!dim.is(0), "it has no pixels");
    if (dim.is_known()) size_[side] = dim.value();
    if (!how_.size) continue;
    require(!dim.conflicts_with((*how_.size)[side]), "it cannot take --image_size ",
            join(*how_.size, ","));
    size_[side] = (*how_.size)[side];
  }
  const int64_t least = std::min(size_[0].value_or(0), size_[1].value_or(0));
  require(how_.shorter_side.value_or(least) >= least,
          "--image_resize crop:", how_.shorter_side.value_or(0), " leaves too few pixels for it");
}

void ImageInput::choose_arithmetic() {
  require(!how_.is_bgr || channels_ > 1, "it is grey, and cannot take --image_channels bgr");
  for (const auto& [name, numbers] : {std::pair("mean", &how_.mean), {"scale", &how_.scale}}) {
    require(numbers->size() <= 1 || std::ssize(*numbers) == channels_, "--image_", name, " has ",
            numbers->size(), " numbers, but it has ", channels_,
            channels_ == 1 ? " channel" : " channels");
  }
  // An input that spans at most 32 cannot be meant for numbers from 0 to 255.
  constexpr float kLargestScale = 0.125F;
  const TensorType& type = input_.type;
  takes_pixels_as_stored_ = how_.mean.empty() && how_.scale.empty() && type.is_quantized() &&
                            element_size(type.dtype) == 1 &&
                            std::ranges::max(type.quantization.scale) <= kLargestScale;
  if (takes_pixels_as_stored_ && type.dtype == DType::kInt8) how_.mean = {128};
  if (how_.mean.empty()) how_.mean = {0};
  if (how_.scale.empty()) how_.scale = {1};
  how_.mean.resize(channels_, how_.mean[0]);
  how_.scale.resize(channels_, how_.scale[0]);
}

double ImageInput::number_for(int channel, double pixel) const {
  return (pixel - how_.mean[channel]) * how_.scale[channel];
}

std::string ImageInput::clipping() const {
  const TensorType& type = input_.type;
  if (is_float(type.dtype) || takes_pixels_as_stored_) return "";
  const auto [min, max] = integer_range(type.dtype);
  for (int channel = 0; channel < channels_ && !type.quantization.is_per_channel(); ++channel) {
    const Affine grid = type.quantization.affine();
    const double lowest = grid.scale * (static_cast<double>(min) - grid.zero_point);
    const double highest = grid.scale * (static_cast<double>(max) - grid.zero_point);
    const double black = number_for(channel, 0), white = number_for(channel, 255);
    const double kept = std::clamp(white, lowest, highest) - std::clamp(black, lowest, highest);
    if (kept / (white - black) >= 0.75) continue;
    return concat("input '", input_.name, "' holds ", lowest, " to ", highest,
                  ", but pixels become ", black, " to ", white,
                  " and are clipped; see --image_mean and --image_scale");
  }
  return "";
}

std::array<AxisResize, 2> ImageInput::resizing(const Image& image) const {
  const std::array have = {image.upright_height(), image.upright_width()};
  // The least that covers the input with the image's own proportions.
  double factor = size_[0] || size_[1] ? 0 : 1;
  for (int side = 0; side < 2; ++side) {
    factor = std::max(factor, static_cast<double>(size_[side].value_or(0)) / have[side]);
  }
  if (how_.shorter_side) factor = static_cast<double>(*how_.shorter_side) / std::ranges::min(have);

  std::array<AxisResize, 2> axes{};
  for (int side = 0; side < 2; ++side) {
    const int64_t scaled =
        how_.resize == kNone ? have[side] : std::max<int64_t>(1, std::llround(have[side] * factor));
    const int64_t kept = size_[side].value_or(scaled);
    axes[side] = {how_.resize == kStretch ? kept : scaled, kept};
    require(how_.resize == kNone ? scaled == kept : axes[side].resized >= kept, "its ",
            side == 0 ? "height" : "width", " is ", scaled, " under --image_resize ",
            how_.resize == kNone ? "none" : "crop", ", but input '", input_.name, "' takes ", kept);
  }
  return axes;
}

Tensor ImageInput::tensor_of(const Image& image) const {
  const auto [rows, columns] = resizing(image);
  const std::vector<float> pixels = resize_image(image, rows, columns, how_.filter);
  TensorType type = input_.type;
  if (type.shape.rank() == 4) type.shape[0] = 1;
  type.shape[height_axis_] = rows.kept;
  type.shape[height_axis_ + 1] = columns.kept;
  type.shape[has_channels_first_ ? height_axis_ - 1 : height_axis_ + 2] = channels_;

  Buffer elements(type.bytes());
  const TensorType written = takes_pixels_as_stored_ ? TensorType{type.dtype, type.shape} : type;
  const MutableTensorView view(written, elements.as<std::byte>());
  for (int64_t pixel = 0, count = rows.kept * columns.kept; pixel < count; ++pixel) {
    std::array<double, 4> colour = colour_at(&pixels[pixel * image.channels], image.channels);
    if (channels_ == 1) colour[0] = grey_of(colour);
    if (how_.is_bgr) std::swap(colour[0], colour[2]);
    for (int channel = 0; channel < channels_; ++channel) {
      set_real(view, has_channels_first_ ? channel * count + pixel : pixel * channels_ + channel,
               static_cast<float>(number_for(channel, colour[channel])));
    }
  }
  return {std::move(type), std::move(elements).freeze()};
}

}  // namespace oned
