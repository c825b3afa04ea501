#pragma once

#include <functional>

#include "core/formats/hdf5_object.h"

namespace oned {

/// Samples in ONE's HDF5 layout: a dataset /value/<sample>/<input> per tensor, numbered from 0.
/// A file in the layout of an nnpackage's test case, /value/<input>, is one sample.
/// The library is not thread-safe, and neither is this. Messages do not name the file.
class Hdf5Samples {
 public:
  explicit Hdf5Samples(const std::filesystem::path& path);
  explicit Hdf5Samples(const Bytes& file);

  int64_t count() const { return is_test_case_ ? 1 : values_.member_count(); }
  /// Whether each dataset holds only a tensor's bytes, without its type and shape.
  bool is_raw() const { return values_.has_attribute("rawData"); }

  /// In this machine's byte order. Refuses data that lies in other files.
  std::vector<Tensor> read(int64_t sample) const;

 private:
  Hdf5Object values_;
  bool is_test_case_ = values_.has_dataset("0");
};

/// Writes `count` samples in that layout. With `is_raw`, the file says that they are only bytes.
void write_hdf5_samples(const std::filesystem::path& path, int64_t count, bool is_raw,
                        const std::function<std::vector<Tensor>(int64_t sample)>& read);

/// Writes the inputs or the outputs of a test case.
void write_hdf5_test_tensors(const std::filesystem::path& path, std::span<const Tensor> tensors);

}  // namespace oned
