#include <csetjmp>
#include <cstdio>

// clang-format off: these need <cstdio>, and each other in this order.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/base/error.h"
#include "core/formats/image.h"

namespace oned {
namespace {

/// Each scan goes over the whole image, so a small file of many could take hours.
constexpr int kMaxScans = 500;
/// Some cameras pad their data. More than this is what corrupt data leaves unread.
constexpr int kMaxPaddingBytes = 16;
constexpr std::string_view kExifHeader = {"Exif\0\0", 6};

/// Without a colour profile. As Adobe's programs store inks, 255 is none.
void inks_to_rgb(Image& image) {
  const std::span<uint8_t> samples = image.samples.as<uint8_t>();
  for (size_t pixel = 0; pixel < samples.size() / 4; ++pixel) {
    const int black = samples[4 * pixel + 3];
    for (size_t ink = 0; ink < 3; ++ink) {
      samples[3 * pixel + ink] = (samples[4 * pixel + ink] * black + 127) / 255;
    }
  }
  image.channels = 3;
}

class JpegReader {
 public:
  JpegReader() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  Image read(const Bytes& file) {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, file.as<unsigned char>().data(), file.size());
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, UINT16_MAX);
      jpeg_read_header(&jpeg_, TRUE);
    });
    Image::require_size(jpeg_.image_height, jpeg_.image_width);
    require(jpeg_.out_color_space != JCS_UNKNOWN, "the JPEG file is neither grey, RGB nor CMYK");
    Image image = {.stored_height = jpeg_.image_height,
                   .stored_width = jpeg_.image_width,
                   .channels = jpeg_.num_components,
                   .orientation = orientation()};
    const int64_t row_bytes = image.stored_width * image.channels;
    image.samples = Buffer(row_bytes * image.stored_height);
    guarded([&] {
      jpeg_start_decompress(&jpeg_);
      while (jpeg_.output_scanline < jpeg_.output_height) {
        JSAMPROW row = &image.samples.as<JSAMPLE>()[jpeg_.output_scanline * row_bytes];
        jpeg_read_scanlines(&jpeg_, &row, 1);
      }
      jpeg_finish_decompress(&jpeg_);
    });
    if (jpeg_.out_color_space == JCS_CMYK) inks_to_rgb(image);
    return image;
  }

 private:
  /// An error jumps out of `calls`, so they may hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) != 0) explain_failure();
    calls();
  }

  [[noreturn]] void explain_failure() {
    require(jpeg_.input_scan_number <= kMaxScans, "the JPEG file has more scans than the limit of ",
            kMaxScans);
    require(errors_.msg_code != JWRN_JPEG_EOF, "the JPEG file is damaged: it is cut short");
    char message[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message);
    fail("the JPEG file is damaged or of a rare kind: ", message);
  }

  int orientation() const {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker; marker = marker->next) {
      const std::span<const uint8_t> data(marker->data, marker->data_length);
      if (Bytes(nullptr, std::as_bytes(data)).text().starts_with(kExifHeader)) {
        return exif_orientation(data.subspan(kExifHeader.size()));
      }
    }
    return 1;
  }

  static JpegReader& of(j_common_ptr jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }

  static void on_error(j_common_ptr jpeg) { std::longjmp(of(jpeg).escape_, 1); }

  /// The library only warns of missing and corrupt data, and makes up pixels for it.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool is_padding =
        code == JWRN_EXTRANEOUS_DATA &&
        (of(jpeg).jpeg_.input_scan_number == 0 || jpeg->err->msg_parm.i[0] <= kMaxPaddingBytes);
    const bool is_quirk =
        code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_padding && !is_quirk) on_error(jpeg);
  }

  static void on_progress(j_common_ptr jpeg) {
    if (of(jpeg).jpeg_.input_scan_number > kMaxScans) on_error(jpeg);
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = on_progress};
  std::jmp_buf escape_{};
};

}  // namespace

Image read_jpeg(const Bytes& file) { return JpegReader().read(file); }

}  // namespace oned
