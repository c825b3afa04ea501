#include "server/jobs/ledger.h"

#include <algorithm>

#include "core/base/text.h"

namespace oned {

std::string Ledger::Queue::name() const {
  return concat(priority + 1, '~', user, needs.empty() ? "" : "~", join(needs, "~"));
}

Ledger::Queue Ledger::Queue::named(std::string_view name, size_t length) {
  Queue queue = {.priority = name.at(0) - '1', .length = length};
  std::istringstream words(std::string(name.substr(2)));
  std::getline(words, queue.user, '~');
  for (std::string need; std::getline(words, need, '~');) queue.needs.push_back(need);
  return queue;
}

void Ledger::update(const std::string& key, const std::function<bool(std::string&)>& change) {
  while (true) {
    Entry entry = get(key).value_or(Entry());
    if (!change(entry.value) || put(key, entry.value, entry.revision)) return;
  }
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace oned
