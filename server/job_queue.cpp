#include "server/job_queue.h"

#include <algorithm>

namespace oned {

JobQueue::Ticket::Ticket(JobQueue& queue) : queue_(queue) {
  const std::lock_guard lock(queue_.mutex_);
  queue_.tickets_.push_back(this);
}

JobQueue::Ticket::~Ticket() {
  const std::lock_guard lock(queue_.mutex_);
  queue_.tickets_.remove(this);
  queue_.freed_.notify_all();
}

bool JobQueue::Ticket::wait(std::chrono::milliseconds patience) {
  std::unique_lock lock(queue_.mutex_);
  return queue_.freed_.wait_for(lock, patience, [this] {
    const auto& tickets = queue_.tickets_;
    return std::distance(tickets.begin(), std::ranges::find(tickets, this)) < queue_.slots_;
  });
}

JobQueue::Load JobQueue::load() const {
  const std::lock_guard lock(mutex_);
  const int all = static_cast<int>(tickets_.size());
  return {.running = std::min(all, slots_), .queued = std::max(0, all - slots_)};
}

}  // namespace oned
