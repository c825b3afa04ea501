#include "core/runtime/backends.h"

#include "core/base/error.h"

namespace oned {

Backends Backends::preferring(std::string_view name) const {
  if (name == "auto") return *this;
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (entry.name == name) {
      return &entry == &entries_.back() ? Backends({entry}) : Backends({entry, entries_.back()});
    }
    names.push_back(entry.name);
  }
  fail_as(ErrorKind::kUsage, "there is no backend '", name, "'; choose auto, ", join(names));
}

Backends Backends::exact() const {
  std::vector<Entry> chosen;
  for (const Entry& entry : entries_) {
    if (entry.exact) chosen.push_back({entry.name, entry.exact, entry.exact});
  }
  chosen.push_back(entries_.back());
  return Backends(std::move(chosen));
}

}  // namespace oned
