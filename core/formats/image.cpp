#include "core/formats/image.h"

#include "core/base/error.h"

namespace oned {

void Image::require_size(int64_t height, int64_t width) {
  require(height <= kMaxSide && width <= kMaxSide && height * width <= kMaxPixels, "an image ",
          width, " wide and ", height, " high is past the limit of ", kMaxPixels, " pixels, or of ",
          kMaxSide, " on a side");
}

bool is_png(const Bytes& file) { return file.text().starts_with("\x89PNG\r\n\x1a\n"); }

bool is_jpeg(const Bytes& file) { return file.text().starts_with("\xff\xd8\xff"); }

int exif_orientation(std::span<const uint8_t> exif) {
  constexpr size_t kOrientationTag = 0x112, kEntryBytes = 12, kValueOffset = 8;
  const auto number = [&](size_t offset, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= exif.size(); ++i) {
      value = value << 8 | exif[offset + (exif[0] == 'M' ? i : bytes - 1 - i)];
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0, count = number(directory, 2); i < count; ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes, value = number(entry + kValueOffset, 2);
    if (number(entry, 2) == kOrientationTag && 1 <= value && value <= 8) {
      return static_cast<int>(value);
    }
  }
  return 1;
}

}  // namespace oned
