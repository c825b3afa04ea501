#pragma once

#include <vector>

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/formats/flat.h"

namespace oned {

/// The bytes of a table that holds them either in `inside`, or at `offset` in the file.
Bytes read_payload(const Bytes& file, const flat::Vector<uint8_t>* inside, uint64_t offset,
                   uint64_t size);

/// Keeps large byte strings out of the builder's memory. Their tables get placeholders, which are
/// aimed past the builder's bytes once its size is known. Offsets in a FlatBuffer only have to
/// point forward, so readers cannot tell such a vector from one that the builder made.
class Payloads {
 public:
  /// Where a table keeps a payload, in either placement.
  struct Slots {
    flatbuffers::voffset_t inside;
    flatbuffers::voffset_t offset;
    flatbuffers::voffset_t size;
  };

  /// Call before anything else is built.
  Payloads(flat::Builder& builder, BufferPlacement placement);

  /// Ends the table that is being built, with `bytes`, unless they are empty, in its `slots`.
  template <class TableBuilder>
  auto finish_table(TableBuilder& table, Slots slots, const Bytes& bytes) {
    if (bytes.empty()) return table.Finish();
    add_placeholder(slots, bytes);
    const auto finished = table.Finish();
    entries_.push_back({finished.o, slots, bytes});
    return finished;
  }

  /// These need a finished builder.
  size_t file_size() const;
  void write(AtomicFile& file);

 private:
  struct Entry {
    /// From the end of the builder's bytes.
    flatbuffers::uoffset_t table;
    Slots slots;
    Bytes bytes;
  };
  void add_placeholder(Slots slots, const Bytes& bytes);
  /// Where a payload starts if the file so far ends at `end`.
  size_t start_after(size_t end) const;
  void aim(const Entry& entry, size_t start);

  flat::Builder& builder_;
  bool inside_;
  flat::Offset<flat::Vector<uint8_t>> placeholder_;
  std::vector<Entry> entries_;
};

}  // namespace oned
