#pragma once

#include <filesystem>
#include <vector>

#include "core/ir/tensor.h"

namespace oned {

/// Samples in ONE's HDF5 layout: a dataset /value/<sample>/<input> per tensor, numbered from 0.
/// The library is not thread-safe, and neither is this. Messages do not name the file.
class Hdf5Samples {
 public:
  explicit Hdf5Samples(const std::filesystem::path& path);
  Hdf5Samples(const Hdf5Samples&) = delete;
  Hdf5Samples& operator=(const Hdf5Samples&) = delete;
  ~Hdf5Samples();

  int64_t count() const;
  /// Whether each dataset holds only a tensor's bytes, without its type and shape.
  bool is_raw() const;

  /// In this machine's byte order. Refuses data that lies in other files.
  std::vector<Tensor> read(int64_t sample) const;

 private:
  struct Handles;
  std::unique_ptr<const Handles> handles_;
};

}  // namespace oned
