#include "backends/cpu/band.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace oned::cpu {

/// The inputs along an axis, with the padding that windows reach.
static int64_t padded_size(const WindowAxis& axis) {
  return std::max(axis.pad_before + axis.input, (axis.output - 1) * axis.stride + axis.extent());
}

Band::Band(const Layer& layer, const PackedLayer& packed, int64_t output_rows)
    : packed_(packed),
      window_(layer.window),
      channels_(layer.in_channels),
      pixel_bytes_(channels_ * packed.element_size()),
      width_(padded_size(window_.columns)),
      is_copied_(!packed.reads_as_stored() || pixel_bytes_ / layer.groups % 4 != 0 ||
                 width_ != window_.columns.input ||
                 padded_size(window_.rows) != window_.rows.input),
      // A segment's last word may reach past the band. Its weights there are zero.
      scratch_bytes_(
          is_copied_ ? round_up(extent(output_rows) * width_ * pixel_bytes_ + 4, Buffer::kAlignment)
                     : 0) {
  const auto& [rows, columns] = window_;
  const auto offset = [&](int64_t y, int64_t x) { return (y * width_ + x) * pixel_bytes_; };
  for (int64_t pixel = 0; pixel < output_rows * columns.output; ++pixel) {
    pixel_offsets_.push_back(
        offset(pixel / columns.output * rows.stride, pixel % columns.output * columns.stride));
  }
  for (int64_t tap = 0; tap < layer.taps(); tap += packed.taps_per_segment) {
    segment_offsets_.push_back(
        offset(tap / columns.taps * rows.dilation, tap % columns.taps * columns.dilation));
  }
}

Range Band::input_rows(Range output_rows) const {
  const int64_t top = window_.rows.position(output_rows.first, 0), height = window_.rows.input;
  return {std::clamp<int64_t>(top, 0, height),
          std::clamp<int64_t>(top + extent(output_rows.size()), 0, height)};
}

Rows Band::stage(const std::byte* inputs, Range output_rows, Decoding decoding,
                 std::byte* scratch) const {
  const WindowAxis& columns = window_.columns;
  const Rows staged = {is_copied_ ? scratch : inputs, pixel_offsets_.data(),
                       output_rows.size() * columns.output, segment_offsets_.data()};
  if (!is_copied_) return staged;

  const Range inside = input_rows(output_rows);
  const int64_t top = window_.rows.position(output_rows.first, 0),
                count = extent(output_rows.size());
  if (width_ == columns.input && inside.size() == count) {
    packed_.convert(inputs, scratch, count * width_ * channels_, decoding);
    return staged;
  }
  const int zero = packed_.padding_byte(decoding);
  const auto pad = [&](std::byte* to, int64_t pixels) {
    std::memset(to, zero, pixels * pixel_bytes_);
  };
  const int64_t input_row_bytes = columns.input * channels_ * packed_.stored_size;
  const int64_t right = columns.pad_before + columns.input;
  for (int64_t y = top; y < top + count; ++y) {
    std::byte* row = scratch + (y - top) * width_ * pixel_bytes_;
    if (y < inside.first || y >= inside.end) {
      pad(row, width_);
      continue;
    }
    pad(row, columns.pad_before);
    packed_.convert(inputs + (y - inside.first) * input_row_bytes,
                    row + columns.pad_before * pixel_bytes_, columns.input * channels_, decoding);
    pad(row + right * pixel_bytes_, width_ - right);
  }
  return staged;
}

bool fits_bands(const Layer& layer) {
  // Bands write out their padding, which a huge dilation makes far larger than the image.
  const auto is_mostly_padding = [](const WindowAxis& axis) {
    return axis.extent() > 4 * axis.input + 256 || axis.pad_before < 0;
  };
  return !is_mostly_padding(layer.window.rows) && !is_mostly_padding(layer.window.columns) &&
         sums_fit(layer);
}

bool is_pointwise(const Layer& layer) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.input == axis.output;
  };
  return is_plain(layer.window.rows) && is_plain(layer.window.columns) && !layer.scattering;
}

Layer flattened(Layer layer) {
  if (!is_pointwise(layer)) return layer;
  int64_t pixels = layer.window.rows.input * layer.window.columns.input;
  if (layer.kind != Numbers::kHybrid) pixels *= std::exchange(layer.images, 1);
  layer.window = {.rows = {.input = pixels, .output = pixels}};
  return layer;
}

int64_t row_unit(const Layer& layer, const PackedLayer& packed) {
  if (layer.window.columns.output > 1) return 1;
  return packed.kernels->panels[packed.panels[0].vectors - 1].rows;
}

}  // namespace oned::cpu
