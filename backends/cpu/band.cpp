#include "backends/cpu/band.h"

#include <cstring>

#include "backends/cpu/elements.h"

namespace oned::cpu {

/// The inputs along an axis, with the padding that windows reach.
static int64_t padded_size(const WindowAxis& axis) {
  return std::max(axis.pad_before + axis.input, (axis.output - 1) * axis.stride + axis.extent());
}

Band::Band(const Layer& layer, Format format, const KernelTable& table)
    : window_(layer.window),
      format_(format),
      table_(table),
      decoding_(decoding_of(layer.input->type)),
      channels_(layer.in_channels),
      pixel_bytes_(channels_ * static_cast<int64_t>(format)),
      input_pixel_bytes_(channels_ * element_size(layer.input->dtype())),
      width_(padded_size(window_.columns)),
      is_copied_(format != Format::kFloat32 || width_ != window_.columns.input ||
                 padded_size(window_.rows) != window_.rows.input) {}

size_t Band::scratch_bytes(int64_t output_rows) const {
  // A segment's last word may reach past the band. Its weights there are zero.
  return is_copied_ ? input_rows(output_rows) * row_bytes() + 4 : 0;
}

const std::byte* Band::stage(const std::byte* input, int64_t image, Range output_rows,
                             std::byte* scratch) const {
  const WindowAxis &rows = window_.rows, &columns = window_.columns;
  const int64_t top = rows.position(output_rows.first, 0), count = input_rows(output_rows.size());
  const auto source = [&](int64_t y) {
    return input + (image * rows.input + y) * columns.input * input_pixel_bytes_;
  };
  if (!is_copied_) return source(top);
  if (width_ == columns.input && top >= 0 && top + count <= rows.input) {
    convert(source(top), scratch, count * width_);
    return scratch;
  }
  const int64_t right = columns.pad_before + columns.input;
  for (int64_t y = top; y < top + count; ++y) {
    std::byte* row = scratch + (y - top) * row_bytes();
    if (y < 0 || y >= rows.input) {
      pad(row, width_);
      continue;
    }
    pad(row, columns.pad_before);
    convert(source(y), row + columns.pad_before * pixel_bytes_, columns.input);
    pad(row + right * pixel_bytes_, width_ - right);
  }
  return scratch;
}

void Band::convert(const std::byte* from, std::byte* to, int64_t pixels) const {
  if (format_ == Format::kFloat32) {
    std::memcpy(to, from, pixels * pixel_bytes_);
  } else {
    const auto change = format_ == Format::kInt16 ? table_.widen_bytes : table_.flip_bytes;
    change(from, to, pixels * channels_, decoding_);
  }
}

void Band::pad(std::byte* to, int64_t pixels) const {
  const int zero = format_ == Format::kBytes ? static_cast<int>(decoding_.zero) : 0;
  std::memset(to, zero, pixels * pixel_bytes_);
}

}  // namespace oned::cpu
