#include "core/outline/outline.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "core/base/error.h"
#include "proto/models/circle_generated.h"

namespace oned {
namespace {

/// Then come the file's size, and for each piece that is kept its offset, length and bytes.
constexpr std::string_view kMagic = "ONEDOUT1";
constexpr size_t kLeastHole = 256 << 10;
constexpr uint64_t kMaxFileSize = uint64_t{1} << 44;

struct Extent {
  uint64_t offset;
  uint64_t length;
  auto operator<=>(const Extent&) const = default;
};

/// Shapes may follow from the elements of the other types.
bool holds_weights(circle::TensorType type) {
  using enum circle::TensorType;
  return type != INT32 && type != INT64 && type != BOOL && type != STRING;
}

std::vector<Extent> large_weights(const circle::Model& model, const Bytes& file) {
  if (!model.buffers() || !model.subgraphs()) return {};
  std::map<uint32_t, bool> is_weights;
  for (const circle::SubGraph* graph : *model.subgraphs()) {
    if (!graph->tensors()) continue;
    for (const circle::Tensor* tensor : *graph->tensors()) {
      is_weights.try_emplace(tensor->buffer(), true).first->second &= holds_weights(tensor->type());
    }
  }
  std::vector<Extent> holes;
  for (const auto& [index, may_go] : is_weights) {
    if (!may_go || index >= model.buffers()->size()) continue;
    const circle::Buffer& buffer = *model.buffers()->Get(index);
    Extent extent = {buffer.offset(), buffer.size()};
    if (buffer.data() && buffer.data()->size() > 0) {
      extent.offset = buffer.data()->Data() - file.as<uint8_t>().data();
      extent.length = buffer.data()->size();
    }
    const bool is_inside = extent.offset > 1 && extent.offset <= file.size() &&
                           extent.length <= file.size() - extent.offset;
    if (is_inside && extent.length >= kLeastHole) holes.push_back(extent);
  }
  std::ranges::sort(holes);
  return holes;
}

template <class T>
T take(const Bytes& outline, size_t& at) {
  T value;
  std::memcpy(&value, outline.slice(std::exchange(at, at + sizeof value), sizeof value).data(),
              sizeof value);
  return value;
}

}  // namespace

MemoryFile::MemoryFile() : file_(memfd_create("outline", MFD_CLOEXEC)) {
  if (!file_) fail_with_errno("cannot create a file in memory");
}

std::filesystem::path MemoryFile::path() const { return concat("/proc/self/fd/", file_.get()); }

void MemoryFile::write_at(uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) fail_with_errno("cannot write a file in memory");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void MemoryFile::resize(uint64_t size) const {
  if (ftruncate(file_.get(), static_cast<off_t>(size)) != 0)
    fail_with_errno("cannot grow a file in memory");
}

std::optional<MemoryFile> outline_of(const Bytes& model) {
  flatbuffers::Verifier verifier(model.as<uint8_t>().data(),
                                 std::min<size_t>(model.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!verifier.VerifyBuffer<circle::Model>(nullptr)) return std::nullopt;
  std::vector<Extent> holes = large_weights(*circle::GetModel(model.data()), model);
  if (holes.empty()) return std::nullopt;
  holes.push_back({model.size(), 0});

  MemoryFile outline;
  uint64_t written = 0, start = 0;
  const auto append = [&](auto part) {
    outline.write_at(std::exchange(written, written + part.size_bytes()), std::as_bytes(part));
  };
  const uint64_t size = model.size();
  append(std::span(kMagic));
  append(std::span(&size, 1));
  for (const Extent& hole : holes) {
    const Extent kept = {start, std::max(hole.offset, start) - start};
    append(std::span(&kept, 1));
    append(model.span().subspan(kept.offset, kept.length));
    start = std::max(start, hole.offset + hole.length);
  }
  return outline;
}

bool is_outline(const Bytes& file) { return file.text().starts_with(kMagic); }

Bytes fill_outline(const Bytes& outline) {
  size_t at = kMagic.size();
  const auto size = take<uint64_t>(outline, at);
  require(size <= kMaxFileSize, "its outline is corrupt");
  const MemoryFile model;
  model.resize(size);
  while (at < outline.size()) {
    const auto [offset, length] = take<Extent>(outline, at);
    require(offset <= size && length <= size - offset, "its outline is corrupt");
    model.write_at(offset, outline.slice(std::exchange(at, at + length), length).span());
  }
  return map_file(model.path());
}

}  // namespace oned
