#include "core/base/bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/base/error.h"

namespace oned {

Bytes Bytes::copy_of(std::span<const std::byte> bytes) {
  Buffer copy(bytes.size());
  std::ranges::copy(bytes, copy.data());
  return std::move(copy).freeze();
}

Bytes Bytes::slice(size_t offset, size_t length) const {
  require(offset <= size() && length <= size() - offset, length, " bytes at offset ", offset,
          " do not lie within ", size(), " bytes");
  return {owner_, view_.subspan(offset, length)};
}

Buffer::Buffer(size_t size) : size_(size) {
  // Zeroing more than the machine has would wake the kernel's out-of-memory killer.
  static const size_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  require(size <= installed, size, " bytes are needed, but the machine has ", installed);

  constexpr size_t kHugePage = 2 << 20;
  const size_t alignment = size >= kHugePage ? kHugePage : kAlignment;
  // A small one is not rounded up, so that ASan sees where it ends.
  const size_t reserved = size >= kHugePage ? round_up(size, kHugePage) : std::max<size_t>(size, 1);
  void* memory = nullptr;
  require(posix_memalign(&memory, alignment, reserved) == 0, "out of memory: ", size,
          " bytes are needed");
  memory_.reset(static_cast<std::byte*>(memory));
  if (alignment == kHugePage) madvise(data(), reserved, MADV_HUGEPAGE);  // Fewer TLB misses.
  std::memset(data(), 0, size);
}

void Buffer::Free::operator()(std::byte* memory) const { std::free(memory); }

Bytes Buffer::freeze() && {
  const std::span<const std::byte> view(data(), size_);
  return {std::shared_ptr<const void>(std::move(memory_)), view};
}

}  // namespace oned
