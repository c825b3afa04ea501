#pragma once

#include <filesystem>
#include <string>

#include "core/base/file.h"
#include "core/formats/zip.h"
#include "core/ir/tensor.h"

namespace oned {

/// Reads a NumPy array of numbers, booleans or strings. The elements point into `file` unless their
/// byte order, axis order or alignment needs a copy. Messages do not name the file.
Tensor read_npy(const Bytes& file);

/// The arrays of a .npz file.
class NpzFile {
 public:
  explicit NpzFile(Bytes file) : archive_(std::move(file)) {}

  std::vector<std::string> keys() const;
  Tensor read(const std::string& key) const;

 private:
  ZipArchive archive_;
};

/// Writes an array part by part, atomically.
class NpyWriter {
 public:
  /// Fails if NumPy has no such element type.
  NpyWriter(const std::filesystem::path& path, DType dtype, const Dims& dims);

  void append(const TensorView& part);
  void commit();

 private:
  AtomicFile file_;
  bool is_text_;
  Dims dims_;
  /// They wait until the longest is known.
  std::vector<std::string> strings_;
};

void write_npy(const std::filesystem::path& path, const TensorView& tensor);

}  // namespace oned
