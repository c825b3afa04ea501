#include "core/pipeline/image_files.h"

#include <algorithm>

#include "core/pipeline/image_input.h"
#include "core/pipeline/package_annotations.h"
#include "core/pipeline/step_files.h"
#include "core/pipeline/tensor_files.h"

namespace oned {
namespace {

/// By its contents: data sets have PNG files named .jpg.
Image decode(const Bytes& bytes) {
  require(is_png(bytes) || is_jpeg(bytes),
          bytes.empty() ? "it is empty" : "it is neither a PNG nor a JPEG image");
  return is_png(bytes) ? read_png(bytes) : read_jpeg(bytes);
}

}  // namespace

bool is_image(const InputFile& file) {
  if (has_extension(file, {".png", ".jpg", ".jpeg", ".avif", ".bmp", ".gif", ".heic", ".pgm",
                           ".ppm", ".tif", ".tiff", ".webp"})) {
    return true;
  }
  // Raw elements may begin as a JPEG file does.
  if (has_extension(file, {".raw", ".bin", ".data"}) || is_numpy(file)) return false;
  const Bytes bytes = map_input(file);
  return is_png(bytes) || is_jpeg(bytes);
}

ImageFiles::ImageFiles(const Step& step, const InputFile& model, Reporter& its_reporter)
    : reporter(its_reporter), flags_(image_flags(step.options)), model_(model) {}

ImageFiles::Reader ImageFiles::reader_for(const ValueInfo& input) {
  is_idle_ = false;
  Preprocessing::Texts texts = flags_;
  if (model_) texts.merge(recorded_annotations(*model_).preprocessing);
  const Preprocessing how(texts);
  const ImageInput target(input, how);
  if (!how.mean.empty() && std::ranges::all_of(how.mean, [](double x) { return 0 < x && x < 1; })) {
    reporter.warn(
        concat("--image_mean ", texts["image_mean"],
               " seems meant for pixels of 0 to 1, but is subtracted from ones of 0 to 255"));
  }

  std::string line = concat("input '", input.name, "' takes images");
  for (const auto& [name, text] : texts) line += concat(" --", name, ' ', text);
  reporter.detail(target.takes_pixels_as_stored() ? line + ", with pixels as its integers" : line);
  if (const std::string warning = target.clipping(); !warning.empty()) reporter.warn(warning);
  return [target](const InputFile& file) {
    const Bytes bytes = map_input(file);
    return with_context(file.name, [&] { return target.tensor_of(decode(bytes)); });
  };
}

void ImageFiles::warn_if_idle() const {
  if (!is_idle_) return;
  for (const auto& [name, text] : flags_)
    reporter.warn(concat("--", name, " has no effect: no input is a PNG or JPEG image"));
}

}  // namespace oned
