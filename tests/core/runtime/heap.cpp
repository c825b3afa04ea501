#include "tests/core/runtime/heap.h"

#include <atomic>
#include <cstddef>

static std::atomic<int64_t> count = 0;

// The linker sends the calls here, and these pass them on, so sanitizers keep their own heap.
extern "C" {
void* __real__Znwm(size_t size);
void* __real_aligned_alloc(size_t alignment, size_t size);

void* __wrap__Znwm(size_t size) {
  ++count;
  return __real__Znwm(size);
}

void* __wrap_aligned_alloc(size_t alignment, size_t size) {
  ++count;
  return __real_aligned_alloc(alignment, size);
}
}

int64_t oned::allocations() { return count; }
