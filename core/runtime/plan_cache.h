#pragma once

#include <cstdint>
#include <list>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace oned {

/// The sizes and small values that a plan was made for.
using PlanKey = std::vector<int64_t>;

/// Keeps the plans, or the executors, that a stage used last. Finding one allocates nothing.
template <class Item>
class PlanCache {
 public:
  /// It drops items while there are more than `kAlwaysKept`, and they have more than
  /// `kMaxOperators` in all. So a small segment can have a plan for each iteration of a long loop.
  static constexpr size_t kAlwaysKept = 8;
  static constexpr size_t kMaxOperators = 8192;

  Item* find(const PlanKey& key) {
    if (!entries_.empty() && entries_.front().key == key) return &entries_.front().item;
    const auto found = index_.find(as_text(key));
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &entries_.front().item;
  }

  Item& insert(const PlanKey& key, Item item, size_t operators) {
    const Entry& entry = entries_.emplace_front(Entry{key, std::move(item), operators + 1});
    index_.emplace(as_text(entry.key), entries_.begin());
    cost_ += entry.cost;
    while (entries_.size() > kAlwaysKept && cost_ > kMaxOperators) {
      cost_ -= entries_.back().cost;
      index_.erase(as_text(entries_.back().key));
      entries_.pop_back();
    }
    return entries_.front().item;
  }

 private:
  struct Entry {
    PlanKey key;
    Item item;
    size_t cost;
  };
  static std::string_view as_text(const PlanKey& key) {
    return {reinterpret_cast<const char*>(key.data()), key.size() * sizeof(int64_t)};
  }

  std::list<Entry> entries_;  // The last used comes first.
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
  size_t cost_ = 0;
};

}  // namespace oned
