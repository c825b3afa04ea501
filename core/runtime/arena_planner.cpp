#include "core/runtime/arena_planner.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/bytes.h"

namespace oned {
namespace {

int64_t aligned(int64_t bytes) { return round_up(bytes, Buffer::kAlignment); }

/// Gives each block in turn the lowest offset that is free during its life.
ArenaLayout first_fit(std::span<const Lifetime> lifetimes, std::span<const size_t> order,
                      const MayLinger& may_linger) {
  ArenaLayout layout{std::vector<int64_t>(lifetimes.size())};
  std::vector<size_t> by_offset;
  for (const size_t index : order) {
    const Lifetime& block = lifetimes[index];
    int64_t offset = 0;
    for (const size_t placed : by_offset) {
      const Lifetime& other = lifetimes[placed];
      if (other.last < block.first && !(may_linger && may_linger(placed, index))) continue;
      if (block.last < other.first && !(may_linger && may_linger(index, placed))) continue;
      if (offset + block.bytes <= layout.offsets[placed]) break;
      offset = std::max(offset, layout.offsets[placed] + aligned(other.bytes));
    }
    layout.offsets[index] = offset;
    layout.bytes = std::max(layout.bytes, offset + aligned(block.bytes));
    const auto offset_of = [&](size_t placed) { return layout.offsets[placed]; };
    by_offset.insert(std::ranges::upper_bound(by_offset, offset, {}, offset_of), index);
  }
  return layout;
}

}  // namespace

int64_t peak_bytes(std::span<const Lifetime> lifetimes) {
  std::map<int, int64_t> changes;
  for (const Lifetime& block : lifetimes) {
    changes[block.first] += aligned(block.bytes);
    changes[block.last + 1] -= aligned(block.bytes);
  }
  int64_t live = 0, peak = 0;
  for (const auto& [step, change] : changes) peak = std::max(peak, live += change);
  return peak;
}

ArenaLayout plan_arena(std::span<const Lifetime> lifetimes, const MayLinger& may_linger) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(-lifetimes[i].bytes, i); });
  ArenaLayout layout = first_fit(lifetimes, order, may_linger), best = layout;
  if (may_linger) return best;  // The peak is then no bound that one could hope to reach.

  // Largest first usually reaches the peak. Where it does not, the block that sticks out was
  // placed too late, so it goes first in the next attempt. Each attempt is quadratic.
  constexpr size_t kEffort = 20'000'000;
  const size_t attempts = std::min<size_t>(64, kEffort / (order.size() * order.size() + 1));
  const int64_t peak = peak_bytes(lifetimes);
  for (size_t attempt = 0; attempt < attempts && best.bytes > peak; ++attempt) {
    const auto top = std::ranges::max_element(
        order, {}, [&](size_t i) { return layout.offsets[i] + lifetimes[i].bytes; });
    std::rotate(order.begin(), top, top + 1);
    layout = first_fit(lifetimes, order, {});
    if (layout.bytes < best.bytes) best = layout;
  }
  return best;
}

}  // namespace oned
