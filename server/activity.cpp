#include "server/activity.h"

#include "core/base/error.h"

namespace oned {

Activity::Call::Call(Activity& activity) : activity_(activity) {
  const std::lock_guard lock(activity_.mutex_);
  if (activity_.draining_since_) {
    fail_as(ErrorKind::kUnavailable, "it is shutting down and takes no new work");
  }
  ++activity_.calls_;
}

Activity::Call::~Call() {
  const std::lock_guard lock(activity_.mutex_);
  --activity_.calls_;
  activity_.last_use_ = Clock::now();
  if (activity_.draining_since_) activity_.on_change_();
}

void Activity::touch() {
  const std::lock_guard lock(mutex_);
  last_use_ = Clock::now();
}

Activity::Clock::duration Activity::idle_time() const {
  const std::lock_guard lock(mutex_);
  return calls_ > 0 ? Clock::duration() : Clock::now() - last_use_;
}

int Activity::calls() const {
  const std::lock_guard lock(mutex_);
  return calls_;
}

void Activity::start_draining() {
  const std::lock_guard lock(mutex_);
  if (draining_since_) return;
  draining_since_ = Clock::now();
  on_change_();
}

std::optional<Activity::Clock::duration> Activity::draining_time() const {
  const std::lock_guard lock(mutex_);
  if (!draining_since_) return std::nullopt;
  return Clock::now() - *draining_since_;
}

}  // namespace oned
