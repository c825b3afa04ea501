#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "core/runtime/backend.h"

namespace oned::cpu {

struct Range {
  int64_t first;
  int64_t end;
  int64_t size() const { return end - first; }
};

/// `count` items in up to `parts` nearly equal ranges, each starting at a multiple of `unit`.
class Split {
 public:
  Split(int64_t count, int64_t parts, int64_t unit = 1)
      : count_(count),
        unit_(unit),
        units_(divide_up(count, unit)),
        parts_(std::clamp<int64_t>(parts, 1, std::max<int64_t>(units_, 1))) {}

  /// A few parts per thread, so that one can help another, but none so small that sharing it costs
  /// more than it saves. `cost` is an item's, in elements touched.
  static Split among(int threads, int64_t count, int64_t cost, int64_t unit = 1) {
    constexpr int64_t kLeastCost = 16 << 10;
    const int64_t worthwhile = threads > 1 ? count * cost / kLeastCost : 1;
    const int64_t parts = std::min<int64_t>(worthwhile, 4 * threads);
    return {count, parts > threads ? parts / threads * threads : parts, unit};
  }

  int64_t parts() const { return parts_; }
  int64_t largest() const { return std::min(count_, divide_up(units_, parts_) * unit_); }
  Range operator[](int64_t part) const { return {start(part), start(part + 1)}; }

 private:
  int64_t start(int64_t part) const { return std::min(count_, part * units_ / parts_ * unit_); }

  int64_t count_;
  int64_t unit_;
  int64_t units_;
  int64_t parts_;
};

/// A kernel whose tiles are the parts of a split. It calls `body(operands, range)`.
template <class Body>
class RangeKernel : public Kernel {
 public:
  RangeKernel(std::string name, Split split, Body body)
      : name_(std::move(name)), split_(split), body_(std::move(body)) {}

  std::string name() const override { return name_; }
  int64_t tiles() const override { return split_.parts(); }
  void run(const Operands& operands, int64_t tile, std::byte* /*scratch*/) const override {
    body_(operands, split_[tile]);
  }

 private:
  std::string name_;
  Split split_;
  Body body_;
};

/// `count` items of this `cost` each, as Split::among() takes them.
struct Work {
  int64_t count;
  int64_t cost = 1;
  int64_t unit = 1;
};

/// A claim's `prepare` for a RangeKernel. Whether threads pay depends on which cores' caches hold
/// the operands, so running on one is a variant.
template <class Body>
auto over_ranges(std::string name, Work work, Body body) {
  return [name = std::move(name), work, body = std::move(body)](const Preparation& preparation) {
    const Split shared = Split::among(preparation.threads, work.count, work.cost, work.unit);
    Variants variants = {std::make_shared<RangeKernel<Body>>(name, shared, body)};
    if (shared.parts() > 1) {
      variants.push_back(std::make_shared<RangeKernel<Body>>(name, Split(work.count, 1), body));
    }
    return variants;
  };
}

}  // namespace oned::cpu
