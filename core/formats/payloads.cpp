#include "core/formats/payloads.h"

namespace oned {
namespace {

using flatbuffers::uoffset_t;

constexpr size_t kAlignment = 16;
/// Writers store this until they know the offset, and leave it where there are no bytes.
constexpr uint64_t kNoOffset = 1;

}  // namespace

Bytes read_payload(const Bytes& file, const flat::Vector<uint8_t>* inside, uint64_t offset,
                   uint64_t size) {
  if (offset > kNoOffset) {
    return with_context("the file is truncated or corrupt",
                        [&] { return file.slice(offset, size); });
  }
  if (inside == nullptr) return {};
  return file.slice(reinterpret_cast<const std::byte*>(inside->data()) - file.data(),
                    inside->size());
}

Payloads::Payloads(flat::Builder& builder, BufferPlacement placement)
    : builder_(builder),
      inside_(placement == BufferPlacement::kAutomatic),
      placeholder_(builder.CreateVector(std::vector<uint8_t>())) {}

void Payloads::add_placeholder(Slots slots, const Bytes& bytes) {
  if (inside_) return builder_.AddOffset(slots.inside, placeholder_);
  builder_.AddElement<uint64_t>(slots.offset, kNoOffset);
  builder_.AddElement<uint64_t>(slots.size, bytes.size());
}

size_t Payloads::start_after(size_t end) const {
  return round_up(end + (inside_ ? sizeof(uoffset_t) : 0), kAlignment);
}

size_t Payloads::file_size() const {
  size_t end = builder_.GetSize();
  for (const Entry& entry : entries_) end = start_after(end) + entry.bytes.size();
  return end;
}

void Payloads::aim(const Entry& entry, size_t start) {
  uint8_t* const base = builder_.GetBufferPointer();
  auto& table = *reinterpret_cast<flat::Table*>(base + builder_.GetSize() - entry.table);
  if (inside_) {
    uint8_t* const field = table.GetAddressOf(entry.slots.inside);
    flatbuffers::WriteScalar<uoffset_t>(field, start - sizeof(uoffset_t) - (field - base));
  } else {
    table.SetField<uint64_t>(entry.slots.offset, start);
  }
}

void Payloads::write(AtomicFile& file) {
  std::vector<std::string> prefixes;
  size_t end = builder_.GetSize();
  for (const Entry& entry : entries_) {
    const size_t start = start_after(end);
    aim(entry, start);
    std::string& prefix = prefixes.emplace_back(start - end, '\0');
    if (inside_) {
      const auto length = static_cast<uoffset_t>(entry.bytes.size());
      std::memcpy(&prefix[prefix.size() - sizeof(length)], &length, sizeof(length));
    }
    end = start + entry.bytes.size();
  }
  file.write(std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize())));
  for (size_t i = 0; i < entries_.size(); ++i) {
    file.write(prefixes[i]);
    file.write(entries_[i].bytes.span());
  }
}

}  // namespace oned
