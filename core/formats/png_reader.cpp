#include <png.h>

#include <bit>
#include <csetjmp>
#include <cstring>
#include <string>

#include "core/base/error.h"
#include "core/formats/image.h"

namespace oned {
namespace {

class PngReader {
 public:
  explicit PngReader(const Bytes& file)
      : rest_(file.span()),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, on_read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // We have a limit of our own.
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image read() {
    guarded([&] { png_read_info(png_, info_); });
    Image image = {png_get_image_height(png_, info_), png_get_image_width(png_, info_)};
    Image::require_size(image.stored_height, image.stored_width);
    int passes = 1;
    guarded([&] {
      png_set_expand(png_);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    image.channels = png_get_channels(png_, info_);
    image.is_16_bit = png_get_bit_depth(png_, info_) == 16;
    const size_t row_bytes = png_get_rowbytes(png_, info_);
    image.samples = Buffer(row_bytes * image.stored_height);
    guarded([&] {
      for (int64_t row = 0; row < passes * image.stored_height; ++row) {
        png_read_row(png_, &image.samples.as<png_byte>()[row % image.stored_height * row_bytes],
                     nullptr);
      }
      png_read_end(png_, info_);
    });
    png_uint_32 exif_bytes = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &exif_bytes, &exif);
    image.orientation = exif_orientation({exif, exif_bytes});
    return image;
  }

 private:
  /// An error jumps out of `calls`, so they may hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) fail("the PNG file is damaged: ", problem_);
    calls();
  }

  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->problem_ = message;
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep target, size_t size) {
    std::span<const std::byte>& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, "it is cut short");
    std::memcpy(target, rest.data(), size);
    rest = rest.subspan(size);
    // libpng would allocate what a chunk claims before it reads any of it.
    const bool is_header = (png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0;
    if (is_header && png_get_uint_32(target) > rest.size()) png_error(png, "it is cut short");
  }

  std::span<const std::byte> rest_;
  std::string problem_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Image read_png(const Bytes& file) { return PngReader(file).read(); }

}  // namespace oned
