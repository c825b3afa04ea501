#include "server/serving/lane.h"

#include <utility>

#include "proto/oned/v1/inference_protocol.h"

namespace oned {
namespace {

using Clock = Request::Clock;
using enum Request::Stage;

/// About what it costs to hand a request to a sleeping thread, and its answer back.
constexpr std::chrono::microseconds kHandOverTime{60};

int priority_of(const std::string& word) {
  if (word == "high" || word == "low") return word == "high" ? kHighestPriority : kLowestPriority;
  if (word == "normal") return kNormalPriority;
  return std::clamp(std::stoi(word), kHighestPriority, kLowestPriority);
}

Refusal refusal_for(Code stop) {
  return {stop, stop == Code::kDeadline ? "the request's deadline has passed"
                                        : "the request was cancelled"};
}

}  // namespace

LaneSettings::LaneSettings(const Options& options)
    : priority(priority_of(options.text("priority"))),
      max_queue(options.integer("max_queue")),
      max_batch(options.has("max_batch") ? options.integer("max_batch") : 0),
      merges(max_batch > 1 && !options.has("no_merge")),
      batch_delay(as_duration<std::milli>(
          options.has("batch_delay_ms") ? options.real("batch_delay_ms") : 0)),
      sequence_idle(as_duration<std::ratio<1>>(options.real("sequence_idle_seconds"))) {}

Lane::Lane(ServedDescription description, Parts parts)
    : description_(std::move(description)),
      settings_(description_.options),
      parts_(std::move(parts)) {}

void Lane::admit(const RequestPtr& request) {
  if (request->deadline <= Clock::now()) throw refusal_for(Code::kDeadline);
  if (statistics_.waiting >= settings_.max_queue) {
    throw Refusal(Code::kUnavailable,
                  concat("the model's queue is full, at its --max_queue of ", settings_.max_queue,
                         " requests; try again"),
                  v1::kQueueIsFull);
  }
  if (Sequence* sequence = request->sequence.get()) {
    if (sequence->has_ended) refuse(Code::kPrecondition, "the sequence has ended");
    sequence->has_ended = request->ends_sequence;
    ++sequence->unanswered;
  }
  ++statistics_.waiting;
  last_use_ = request->arrival;
}

void Lane::submit(const RequestPtr& request) {
  Lock lock(mutex_);
  admit(request);
  const bool is_quick = description_.is_steady && quickest_ < kHandOverTime && !settings_.merges;
  if (is_quick && statistics_.waiting == 1 && running_ == 0 && host_ && !host_->is_serial()) {
    Request::Run alone{{request}};
    return run(alone, request->priority, lock);
  }
  if (request->deadline != Clock::time_point::max()) {
    request->alarm = parts_.timers.at(request->deadline, [lane = shared_from_this(), request] {
      lane->stop(request, Code::kDeadline);
    });
  }
  if (request->sequence && request->sequence->unanswered > 1) {
    request->stage = kFollowing;
    request->sequence->followers.push_back(request);
  } else {
    enqueue(request);
  }
}

void Lane::enqueue(const RequestPtr& request) {
  const int priority = request->priority;
  request->stage = kWaiting;
  waiting_[priority].push_back(request);
  if (!has_working_host()) return;
  if (is_batch_due(priority)) post_turn(priority);
  if (settings_.batch_delay == Clock::duration()) return;
  parts_.timers.at(request->arrival + settings_.batch_delay,
                   [lane = shared_from_this(), weak = std::weak_ptr(request), priority] {
                     const RequestPtr late = weak.lock();
                     const Lock lock(lane->mutex_);
                     if (late && late->stage == kWaiting) lane->post_turn(priority);
                   });
}

/// A turn names no request. It takes what waits when it comes, which is how batches form.
void Lane::post_turn(int priority) {
  parts_.pool.post(priority, [lane = shared_from_this(), priority] { lane->take_turn(priority); });
}

bool Lane::is_batch_due(int priority) const {
  const std::list<RequestPtr>& waiting = waiting_[priority];
  if (waiting.empty()) return false;
  if (settings_.batch_delay == Clock::duration() || waiting.front()->sequence) return true;
  int64_t rows = 0;
  for (const RequestPtr& request : waiting) {
    rows += request->rows;
    if (rows >= settings_.max_batch) return true;
  }
  return waiting.front()->arrival + settings_.batch_delay <= Clock::now();
}

bool Lane::has_working_host() {
  if (host_ && running_ == 0 && host_->is_broken()) host_.reset();
  if (!host_ && !std::exchange(has_demanded_host_, true)) parts_.demand_host();
  return host_ != nullptr;
}

void Lane::take_batch(int priority, Request::Run& run) {
  std::list<RequestPtr>& waiting = waiting_[priority];
  int64_t room = settings_.max_batch;
  for (auto it = waiting.begin(); it != waiting.end();) {
    if (!run.members.empty() && ((*it)->rows > room || !can_join(*run.members[0], **it))) {
      ++it;
      continue;
    }
    room -= (*it)->rows;
    run.members.push_back(std::move(*it));
    it = waiting.erase(it);
    if (!settings_.merges || room <= 0) return;
  }
}

void Lane::take_turn(int priority) {
  Request::Run batch;
  Lock lock(mutex_);
  if (!is_batch_due(priority) || !has_working_host()) return;
  if (host_->is_serial() && running_ > 0) return;
  take_batch(priority, batch);
  if (settings_.merges && is_batch_due(priority)) post_turn(priority);
  run(batch, priority, lock);
}

void Lane::run(Request::Run& run, int priority, Lock& lock) {
  const auto start = Clock::now();
  const std::shared_ptr<ModelHost> host = host_;
  int64_t rows = 0;
  for (const RequestPtr& request : run.members) {
    request->stage = kRunning;
    request->run = &run;
    rows += request->rows;
  }
  statistics_.waiting -= run.members.size();
  ++running_;
  if (stagings_.empty()) stagings_.emplace_back();
  Staging staging = std::move(stagings_.back());
  stagings_.pop_back();
  lock.unlock();

  BatchResult result =
      run_batch(run.members, description_, host, {priority, &run.must_stop}, staging);

  lock.lock();
  --running_;
  stagings_.push_back(std::move(staging));
  last_use_ = Clock::now();
  if (std::ranges::any_of(result.failures, std::logical_not())) {
    statistics_.per_batch[rows].add(result.times);
    statistics_.last_success = std::chrono::system_clock::now();
    quickest_ = std::min(quickest_, last_use_ - start);
  }
  for (size_t i = 0; i < run.members.size(); ++i) {
    Request& request = *run.members[i];
    std::optional<Refusal>& failure = result.failures[i];
    if (request.stop != Code::kOk) failure = refusal_for(request.stop);
    retire(request, failure ? &*failure : nullptr);
    if (failure) continue;
    statistics_.latency.add(last_use_ - request.arrival);
    statistics_.queue.add(start - request.arrival);
    statistics_.per_request.add(result.times);
    statistics_.rows += request.rows;
  }
  // Turns that came while it was busy have passed.
  for (int level = kHighestPriority; host->is_serial() && level <= kLowestPriority; ++level) {
    if (is_batch_due(level)) post_turn(level);
  }
  lock.unlock();
  for (size_t i = 0; i < run.members.size(); ++i) {
    run.members[i]->done(result.failures[i] ? &*result.failures[i] : nullptr);
  }
}

void Lane::retire(Request& request, const Refusal* failure) {
  const bool was_first = std::exchange(request.stage, kDone) != kFollowing;
  if (request.alarm) parts_.timers.cancel(*request.alarm);
  if (failure != nullptr) {
    statistics_.failures.add(Clock::now() - request.arrival);
    ++statistics_.errors[failure->code()];
  }
  Sequence* sequence = request.sequence.get();
  if (sequence == nullptr) return;
  sequence->last_use = Clock::now();
  --sequence->unanswered;
  if (!was_first || sequence->followers.empty()) return;
  enqueue(sequence->followers.front());
  sequence->followers.pop_front();
}

void Lane::drop(const RequestPtr& request, const Refusal& refusal, Lock& lock) {
  if (request->stage == kFollowing) {
    std::erase(request->sequence->followers, request);
  } else {
    waiting_[request->priority].remove(request);
  }
  --statistics_.waiting;
  retire(*request, &refusal);
  lock.unlock();
  request->done(&refusal);
}

void Lane::stop(const RequestPtr& request, Code code) {
  Lock lock(mutex_);
  if (request->stage == kWaiting || request->stage == kFollowing) {
    return drop(request, refusal_for(code), lock);
  }
  if (request->stage != kRunning || request->stop != Code::kOk) return;
  request->stop = code;
  request->run->must_stop = std::ranges::none_of(
      request->run->members, [](const RequestPtr& member) { return member->stop == Code::kOk; });
}

void Lane::fail_waiting(const Refusal& refusal) {
  for (Lock lock(mutex_); !host_; lock.lock()) {
    const auto* queue = std::ranges::find_if(waiting_, [](const auto& it) { return !it.empty(); });
    if (queue == waiting_.end()) {
      has_demanded_host_ = false;
      return;
    }
    drop(RequestPtr(queue->front()), refusal, lock);
  }
}

void Lane::attach(std::shared_ptr<ModelHost> host) {
  const Lock lock(mutex_);
  if (host_) return;  // Its sequences would not go on with another.
  host_.swap(host);
  has_demanded_host_ = false;
  last_use_ = Clock::now();
  for (int priority = kHighestPriority; priority <= kLowestPriority; ++priority) {
    for (const RequestPtr& request : std::exchange(waiting_[priority], {})) enqueue(request);
  }
}

bool Lane::detach_if_idle() {
  std::shared_ptr<ModelHost> host;  // It goes after the lock.
  const Lock lock(mutex_);
  if (statistics_.waiting > 0 || running_ > 0 || *sequences_ > 0) return !host_;
  host_.swap(host);
  stagings_.clear();
  return true;
}

void Lane::count_failure(Code code) {
  const Lock lock(mutex_);
  statistics_.failures.add({});
  ++statistics_.errors[code];
}

ServingStatistics Lane::statistics() const {
  const Lock lock(mutex_);
  ServingStatistics statistics = statistics_;
  statistics.runs = running_;
  statistics.sequences = *sequences_;
  return statistics;
}

std::shared_ptr<ModelHost> Lane::host() const {
  const Lock lock(mutex_);
  return host_;
}

Clock::time_point Lane::last_use() const {
  const Lock lock(mutex_);
  return last_use_;
}

}  // namespace oned
