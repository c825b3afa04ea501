#include "server/serving/sequences.h"

#include "proto/oned/v1/inference_protocol.h"

namespace oned {
namespace {

bool has_expired(const Sequences::Entry& entry) {
  const auto limit = entry.version->lane->settings().sequence_idle;
  return entry.sequence->unanswered == 0 &&
         entry.sequence->last_use.load() + limit < Request::Clock::now();
}

}  // namespace

std::shared_ptr<Sequence> Sequences::begin(const Key& key, const VersionPtr& version) {
  const std::shared_ptr sequence = version->lane->new_sequence();
  Entry entry = {version, sequence};
  const std::lock_guard lock(mutex_);
  if (!entries_.contains(key)) {
    size_t& count = counts_by_user_[key.user];
    if (count >= kLimit) {
      throw Refusal(Code::kUnavailable,
                    concat("you have ", kLimit, " sequences, which is the limit"),
                    v1::kQueueIsFull);
    }
    ++count;
  }
  std::swap(entries_[key], entry);
  sweeper_.start();
  return sequence;
}

Sequences::Entry Sequences::find(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end() || has_expired(found->second)) {
    refuse(Code::kPrecondition, "sequence ", key.id, " of model '", key.model,
           "' has no state: it has ended, has expired, was lost in a restart, or its first request "
           "lacks sequence_start");
  }
  return found->second;
}

void Sequences::end(const Key& key, const Sequence& sequence) {
  Entry ended;  // It may hold the last of its model, so it goes after the lock.
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end() || found->second.sequence.get() != &sequence) return;
  ended = std::move(entries_.extract(found).mapped());
  --counts_by_user_[key.user];
}

void Sequences::end_those(const std::function<bool(const Key&, const Entry&)>& is_over) {
  std::vector<Entry> ended;
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& item) {
    if (!is_over(item.first, item.second)) return false;
    ended.push_back(item.second);
    --counts_by_user_[item.first.user];
    return true;
  });
}

void Sequences::end_all_of(const std::string& model) {
  end_those([&](const Key& key, const Entry&) { return key.model == model; });
}

bool Sequences::sweep() {
  end_those([](const Key&, const Entry& entry) { return has_expired(entry); });
  const std::lock_guard lock(mutex_);
  return !entries_.empty();
}

}  // namespace oned
