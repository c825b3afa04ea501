#pragma once

#include <optional>

#include "core/base/file.h"

namespace oned {

// An outline is a circle or TFLite file less its large weights. `inspect` takes it in the file's
// place, so that the weights are neither read nor sent.

/// A file in memory, which lasts as long as this object.
class MemoryFile {
 public:
  MemoryFile();

  std::filesystem::path path() const;
  void write_at(uint64_t offset, std::span<const std::byte> bytes) const;
  /// What is not written reads as zeros, and takes no memory.
  void resize(uint64_t size) const;

 private:
  Descriptor file_;
};

/// None unless this is a sound model with such weights.
std::optional<MemoryFile> outline_of(const Bytes& model);

bool is_outline(const Bytes& file);

/// The model's file, with zeros for the weights.
Bytes fill_outline(const Bytes& outline);

}  // namespace oned
