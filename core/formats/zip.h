#pragma once

#include <map>
#include <string>

#include "core/base/bytes.h"

namespace oned {

bool is_zip(const Bytes& file);

/// The regular files in a zip archive. They are only ever expanded into memory.
class ZipArchive {
 public:
  /// No file may expand to more than this many times the archive's size, which deflate never does.
  static constexpr int64_t kMaxExpansion = 1100;

  explicit ZipArchive(Bytes file);

  /// Each file's place among the entries, by its normalized path.
  const std::map<std::string, int>& files() const { return files_; }
  Bytes read(const std::string& path) const;

 private:
  Bytes file_;
  std::map<std::string, int> files_;
};

}  // namespace oned
