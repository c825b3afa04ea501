#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/bytes.h"
#include "core/ir/dtype.h"

namespace oned {

/// The two dialects of one file layout.
enum class ModelFormat { kCircle, kTflite };

constexpr uint32_t kCircleVersion = 0;
constexpr uint32_t kTfliteVersion = 3;

/// By the file's identifier. Fails, saying what the file seems to be, if it is neither.
ModelFormat model_format(const Bytes& file);

/// "circle" or "tflite": the usual extension, and the model's type in an nnpackage.
std::string_view format_name(ModelFormat format);

/// The element type that has this number in such a file. Fails if we lack it.
DType dtype_in(ModelFormat format, int64_t code);

/// The reverse.
int8_t dtype_code(ModelFormat format, DType type);

}  // namespace oned
