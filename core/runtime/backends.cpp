#include "core/runtime/backends.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/runtime/backend.h"

namespace oned {

std::vector<Backends::Entry> Backends::all() const {
  std::vector<Entry> all = entries_;
  all.insert(all.end() - 1, spare_.begin(), spare_.end());
  return all;
}

const Backends::Entry* Backends::find(std::string_view name) const {
  for (const std::vector<Entry>* list : {&entries_, &spare_}) {
    const auto found = std::ranges::find(*list, name, &Entry::name);
    if (found != list->end()) return &*found;
  }
  return nullptr;
}

const Backends::Entry* Backends::supplier_of(const Node& node) const {
  for (const std::vector<Entry>* list : {&entries_, &spare_}) {
    for (const Entry& entry : *list) {
      if (entry.backend->supplies(node)) return &entry;
    }
  }
  return nullptr;
}

Backends Backends::choosing(std::vector<Entry> chosen) const {
  std::vector<Entry> others = all();
  std::erase_if(others, [&](const Entry& entry) {
    return std::ranges::count(chosen, entry.name, &Entry::name) > 0;
  });
  return Backends(std::move(chosen), std::move(others));
}

Backends Backends::preferring(std::string_view name) const {
  if (name == "auto") return *this;
  const Entry* entry = find(name);
  if (entry == nullptr) {
    std::vector<std::string> names;
    for (const Entry& other : all()) names.push_back(other.name);
    fail_as(ErrorKind::kUsage, "there is no backend '", name, "'; choose auto, ", join(names));
  }
  const bool is_spare = std::ranges::count(spare_, name, &Entry::name) > 0;
  std::vector<Entry> chosen(is_spare ? entries_.begin() : entries_.end() - 1, entries_.end());
  if (entry != &entries_.back()) chosen.insert(chosen.begin(), *entry);
  return choosing(std::move(chosen));
}

Backends Backends::exact() const {
  std::vector<Entry> chosen;
  for (const Entry& entry : entries_) {
    if (entry.exact) chosen.push_back({entry.name, entry.exact, entry.exact});
  }
  chosen.push_back(entries_.back());
  return choosing(std::move(chosen));
}

Backends Backends::configured(const BackendOptions& options) const {
  Backends copy = *this;
  for (std::vector<Entry>* list : {&copy.entries_, &copy.spare_}) {
    for (Entry& entry : *list) {
      if (auto form = entry.backend->configured(options)) entry.backend = std::move(form);
    }
  }
  return copy;
}

}  // namespace oned
