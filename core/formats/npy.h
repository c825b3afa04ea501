#pragma once

#include <filesystem>
#include <string>

#include "core/ir/tensor.h"

namespace oned {

/// Reads a NumPy array of numbers or booleans. The elements point into `file` unless their byte
/// order, axis order or alignment needs a copy. Messages do not name the file.
Tensor read_npy(const Bytes& file);

/// What comes before the elements. Fails if NumPy has no such element type.
std::string npy_header(DType dtype, const Dims& dims);

void write_npy(const std::filesystem::path& path, const TensorView& tensor);

}  // namespace oned
