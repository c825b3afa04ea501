#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/ir/tensor.h"

namespace oned {

inline bool is_hdf5(const Bytes& file) { return file.text().starts_with("\x89HDF"); }

/// A group or a dataset of an HDF5 file, to read. Nothing leads out of that file: only hard links
/// are followed, and data that lies elsewhere is refused. The library is not thread-safe, and
/// neither is this. Messages do not name the file.
class Hdf5Object {
 public:
  /// A dataset's size is only a claim: a tiny file can declare any amount of fill.
  static constexpr int64_t kMaxDatasetBytes = int64_t{1} << 31;

  /// The root group.
  static Hdf5Object open(const Bytes& file);

  /// From the root, as in "/a/b".
  const std::string& path() const { return path_; }

  bool has(const std::string& name) const;
  bool has_dataset(const std::string& name) const;
  /// `relative` may have several parts.
  Hdf5Object group(const std::string& relative) const;
  Hdf5Object dataset(const std::string& relative) const;
  int64_t member_count() const;
  /// The relative paths of all that lies below a group.
  std::vector<std::string> descendants() const;

  bool has_attribute(const std::string& name) const;
  /// An attribute's string or strings. None if it is absent or empty.
  std::vector<std::string> texts(const std::string& name) const;

  /// A dataset's elements, in this machine's byte order.
  Tensor read(int64_t most_bytes = kMaxDatasetBytes) const;

 private:
  struct Handle;
  Hdf5Object(std::shared_ptr<const Bytes> file, int64_t id, std::string path);
  Hdf5Object member(const std::string& relative, bool is_group) const;

  std::shared_ptr<const Bytes> file_;
  std::shared_ptr<const Handle> handle_;
  std::string path_;
};

}  // namespace oned
