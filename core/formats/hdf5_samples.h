#pragma once

#include <functional>

#include "core/formats/hdf5_object.h"

namespace oned {

/// Samples in ONE's HDF5 layout: a dataset /value/<sample>/<input> per tensor, numbered from 0.
/// The library is not thread-safe, and neither is this. Messages do not name the file.
class Hdf5Samples {
 public:
  explicit Hdf5Samples(const std::filesystem::path& path);

  int64_t count() const { return values_.member_count(); }
  /// Whether each dataset holds only a tensor's bytes, without its type and shape.
  bool is_raw() const { return values_.has_attribute("rawData"); }

  /// In this machine's byte order. Refuses data that lies in other files.
  std::vector<Tensor> read(int64_t sample) const;

 private:
  Hdf5Object values_;
};

/// Writes `count` samples in that layout. With `is_raw`, the file says that they are only bytes.
void write_hdf5_samples(const std::filesystem::path& path, int64_t count, bool is_raw,
                        const std::function<std::vector<Tensor>(int64_t sample)>& read);

}  // namespace oned
