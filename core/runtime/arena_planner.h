#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace oned {

/// Memory that is needed from step `first` to step `last`, both included.
struct Lifetime {
  int64_t bytes;
  int first;
  int last;
};

struct ArenaLayout {
  /// One per lifetime, each on a cache line.
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

/// Places blocks so that those which live at the same time do not overlap.
ArenaLayout plan_arena(std::span<const Lifetime> lifetimes);

/// The most bytes that live at one step, which no layout can beat.
int64_t peak_bytes(std::span<const Lifetime> lifetimes);

}  // namespace oned
