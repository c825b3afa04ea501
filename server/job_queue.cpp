#include "server/job_queue.h"

#include <algorithm>
#include <map>

namespace oned {

JobQueue::Ticket::Ticket(JobQueue& queue, std::string user)
    : queue_(queue), user_(std::move(user)) {
  const std::lock_guard lock(queue_.mutex_);
  queue_.tickets_.push_back(this);
  queue_.advance();
}

JobQueue::Ticket::~Ticket() {
  const std::lock_guard lock(queue_.mutex_);
  queue_.tickets_.remove(this);
  queue_.advance();
}

bool JobQueue::Ticket::wait(std::chrono::milliseconds patience) {
  std::unique_lock lock(queue_.mutex_);
  return queue_.advanced_.wait_for(lock, patience, [this] { return state_ != State::kQueued; });
}

bool JobQueue::Ticket::wait_to_be_alone(std::chrono::milliseconds patience) {
  std::unique_lock lock(queue_.mutex_);
  if (state_ == State::kRunning) {
    state_ = State::kWaitingToBeAlone;
    queue_.advance();
  }
  return queue_.advanced_.wait_for(lock, patience, [this] { return state_ == State::kAlone; });
}

bool JobQueue::Ticket::give_up_being_alone() {
  const std::lock_guard lock(queue_.mutex_);
  if (queue_.count(State::kAlone) > 0) return false;
  state_ = State::kRunning;
  queue_.advance();
  return true;
}

int JobQueue::count(Ticket::State state) const {
  return static_cast<int>(std::ranges::count(tickets_, state, &Ticket::state_));
}

void JobQueue::advance() {
  using enum Ticket::State;
  if (count(kAlone) > 0) return;
  const auto waiter = std::ranges::find(tickets_, kWaitingToBeAlone, &Ticket::state_);
  int running = count(kRunning);
  if (waiter != tickets_.end()) {
    if (running == 0) (*waiter)->state_ = kAlone;
  } else {
    std::map<std::string, int> shares;
    for (const Ticket* ticket : tickets_)
      shares[ticket->user_] += ticket->state_ == kRunning ? 1 : 0;
    for (; running < slots_ && count(kQueued) > 0; ++running) {
      Ticket* next = std::ranges::min(tickets_, {}, [&](const Ticket* it) {
        return it->state_ == kQueued ? shares[it->user_] : slots_;
      });
      next->state_ = kRunning;
      ++shares[next->user_];
    }
  }
  advanced_.notify_all();
}

JobQueue::Load JobQueue::load() const {
  const std::lock_guard lock(mutex_);
  const int queued = count(Ticket::State::kQueued);
  return {.running = static_cast<int>(tickets_.size()) - queued, .queued = queued};
}

bool JobQueue::is_reserved() const {
  const std::lock_guard lock(mutex_);
  return count(Ticket::State::kAlone) > 0;
}

}  // namespace oned
