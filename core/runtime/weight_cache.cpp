#include "core/runtime/weight_cache.h"

namespace oned {

std::shared_ptr<const Buffer> WeightCache::get(const Bytes& source, const std::string& layout,
                                               const std::function<Buffer()>& pack) {
  return get_as<Buffer>(source, layout, [&] {
    std::erase_if(buffers_, [](const auto& buffer) { return buffer.expired(); });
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
  std::erase_if(packed_, [](const auto& entry) { return entry.second.expired(); });
  // Holding the source keeps its address from naming other weights.
  const auto owner =
      std::make_shared<const std::pair<Bytes, std::shared_ptr<void>>>(source, pack());
  std::shared_ptr<void> packed(owner, owner->second.get());
  packed_[key] = packed;
  return packed;
}

}  // namespace oned
