#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/ir/tensor.h"

namespace oned {

enum class Fence { kBefore, kAfter };

/// A read-only copy beside a page that may not be touched, so that a kernel which strays crashes.
inline Tensor fenced(const Tensor& tensor, Fence fence) {
  const size_t page = getpagesize(), size = tensor.data.size(), room = round_up(size, page);
  const size_t all = room + 2 * page;
  const std::shared_ptr<void> pages(
      mmap(nullptr, all, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
      [all](void* first) { munmap(first, all); });
  std::byte* inside = static_cast<std::byte*>(pages.get()) + page;
  std::byte* first = fence == Fence::kBefore ? inside : inside + room - size;
  mprotect(inside, room, PROT_READ | PROT_WRITE);
  std::ranges::copy(tensor.data.span(), first);
  mprotect(inside, room, PROT_READ);
  return {tensor.type, Bytes(pages, {first, size})};
}

}  // namespace oned
