#pragma once

#include <cstdint>
#include <functional>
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

/// Whether a block may still be in use when one whose steps all come later begins.
using MayLinger = std::function<bool(size_t earlier, size_t later)>;

/// Places blocks so that those which live at the same time do not overlap. `may_linger` is for
/// steps that need not run in their order.
ArenaLayout plan_arena(std::span<const Lifetime> lifetimes, const MayLinger& may_linger = {});

/// The most bytes that live at one step, which no layout can beat.
int64_t peak_bytes(std::span<const Lifetime> lifetimes);

}  // namespace oned
