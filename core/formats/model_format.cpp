#include "core/formats/model_format.h"

namespace oned {
namespace {

constexpr size_t kIdentifierOffset = 4;
constexpr int64_t kTfliteUInt4 = 20;

struct Lookalike {
  std::string_view start;
  std::string_view what;
};
constexpr Lookalike kLookalikes[] = {
    {"PK\x03\x04", "a zip archive"},
    {"\x1f\x8b", "a gzip archive"},
    {"\x89HDF", "an HDF5 file"},
    {"\x93NUMPY", "a NumPy array"},
    {"version https://git-lfs", "a Git LFS pointer"},
};

}  // namespace

ModelFormat model_format(const Bytes& file) {
  require(!file.empty(), "the file is empty");
  const std::string_view text = file.text();
  const std::string_view identifier = text.substr(std::min(kIdentifierOffset, text.size()), 4);
  if (identifier == "CIR0") return ModelFormat::kCircle;
  if (identifier == "TFL3") return ModelFormat::kTflite;
  for (const auto& [start, what] : kLookalikes) {
    require(!text.starts_with(start), "it is ", what, ", not a circle or TFLite model");
  }
  fail("it is not a circle or TFLite model: it lacks their identifiers, CIR0 and TFL3");
}

std::string_view format_name(ModelFormat format) {
  return format == ModelFormat::kCircle ? "circle" : "tflite";
}

DType dtype_in(ModelFormat format, int64_t code) {
  const bool is_tflite = format == ModelFormat::kTflite;
  if (is_tflite && code == kTfliteUInt4) return DType::kUInt4;
  const std::optional<DType> type = dtype_from_code(code);
  require(type && !(is_tflite && code < 0), "element type number ", code, " is not supported");
  return *type;
}

int8_t dtype_code(ModelFormat format, DType type) {
  if (format == ModelFormat::kTflite && type == DType::kUInt4) return kTfliteUInt4;
  return static_cast<int8_t>(type);
}

}  // namespace oned
