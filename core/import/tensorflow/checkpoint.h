#pragma once

#include <map>

#include "core/import/tensorflow/source.h"

namespace oned::tensorflow {

/// Maps a file of a SavedModel, by its path within the folder.
using FileOpener = std::function<Bytes(const std::string& path)>;

/// The values of a SavedModel's variables.
class Checkpoint {
 public:
  /// Reads the index, and finds each variable's key by following the code that restores it.
  Checkpoint(const Source& source, FileOpener open);

  /// By the name of the variable's node. Fails on a wrong checksum.
  Tensor read(const std::string& variable) const;

 private:
  Tensor read_entry(std::string_view encoded) const;

  FileOpener open_;
  int shard_count_ = 0;
  std::map<std::string, std::string> keys_;
  std::map<std::string, std::string> entries_;
};

}  // namespace oned::tensorflow
