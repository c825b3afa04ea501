#include "core/runtime/weight_cache.h"

#include <bit>

namespace oned {
namespace {

/// Only as the container doubles, or a model's layers would take quadratic time.
void sweep(auto& container, const auto& is_expired) {
  if (std::has_single_bit(container.size())) std::erase_if(container, is_expired);
}

}  // namespace

std::shared_ptr<const Buffer> WeightCache::get(const Bytes& source, const std::string& layout,
                                               const std::function<Buffer()>& pack) {
  return get_as<Buffer>(source, layout, [&] {
    sweep(buffers_, [](const auto& buffer) { return buffer.expired(); });
    auto buffer = std::make_shared<Buffer>(pack());
    buffers_.push_back(buffer);
    return buffer;
  });
}

size_t WeightCache::bytes() const {
  size_t sum = 0;
  for (const auto& held : buffers_) {
    if (const auto buffer = held.lock()) sum += buffer->size();
  }
  return sum;
}

std::shared_ptr<void> WeightCache::get_any(const Bytes& source, const std::string& layout,
                                           const std::function<std::shared_ptr<void>()>& pack) {
  const auto key = std::pair(source.data(), layout);
  if (const auto found = packed_.find(key); found != packed_.end()) {
    if (auto packed = found->second.lock()) return packed;
  }
  sweep(packed_, [](const auto& entry) { return entry.second.expired(); });
  // Holding the source keeps its address from naming other weights.
  const auto owner =
      std::make_shared<const std::pair<Bytes, std::shared_ptr<void>>>(source, pack());
  std::shared_ptr<void> packed(owner, owner->second.get());
  packed_[key] = packed;
  return packed;
}

}  // namespace oned
