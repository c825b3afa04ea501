#include "core/runtime/dataflow_executor.h"

#include <algorithm>

#include "core/ops/cost.h"

namespace oned {
namespace {

/// A rough measure, which only has to tell long branches from short ones.
double effort(const Task& task) {
  double sum = 0;
  for (const Node* node : task.claim.nodes) sum += multiply_adds(*node).value_or(0);
  for (const Value* output : task.outputs()) sum += output->type.elements();
  return sum;
}

/// Enqueueing costs little and sets a device to work, while a download blocks its thread.
int precedence(const Task& task) {
  if (task.kind == TaskKind::kDownload) return -1;
  return task.device != nullptr ? 1 : 0;
}

}  // namespace

DataflowExecutor::DataflowExecutor(std::shared_ptr<const Plan> to_run, Team& team,
                                   std::shared_ptr<Workspace> workspace, Overlap overlap)
    : Executor(std::move(to_run), team, std::move(workspace)), overlap_(overlap) {
  const std::span<const Task> tasks = plan().tasks();
  urgency_.resize(tasks.size());
  for (size_t task = tasks.size(); task-- > 0;) {
    double ahead = 0;
    for (const int next : plan().order().successors(task)) {
      ahead = std::max(ahead, urgency_[next].second);
    }
    urgency_[task] = {precedence(tasks[task]), effort(tasks[task]) + ahead};
  }
  awaited_.resize(tasks.size());
  for (std::vector<int>* list : {&ready_, &running_, &open_, &done_}) list->reserve(tasks.size());
}

void DataflowExecutor::run_tasks(size_t first, size_t end) {
  if (has_tiles_to_share()) reset_tiles(first, end);
  for (std::vector<int>* list : {&ready_, &running_, &open_, &done_}) list->clear();
  end_ = static_cast<int>(end);
  unfinished_ = static_cast<int>(end - first);
  std::fill(awaited_.begin() + first, awaited_.begin() + end, 0);
  for (int task = static_cast<int>(first); task < end_; ++task) {
    if (awaited_[task] == 0) make_ready(task);
    for (const int next : plan().order().successors(task)) ++awaited_[next];
  }
  settle();
  for (run_region(); unfinished_ > 0; run_region()) team().give_way();
}

void DataflowExecutor::run_region() {
  is_ending_ = false;
  if (!has_tiles_to_share() && overlap_ == Overlap::kOneAtATime) return work(0);
  team().run([&](int thread) {
    try {
      work(thread);
    } catch (...) {
      is_ending_ = true;
      idle_.notify();
      throw;
    }
  });
}

void DataflowExecutor::work(int thread) {
  std::unique_lock lock(mutex_);
  while (unfinished_ > 0 && !is_ending_) {
    workspace().throw_if_stopped();
    if (team().is_called_away(thread)) {
      if (thread == 0) is_ending_ = true;
      ++news_;  // Of the tasks that it has just made ready.
      break;
    }
    const uint64_t seen = news_;
    const int task = take();
    // A chain of lone tiles stays with one thread, and wakes no other.
    const bool leaves_work =
        !open_.empty() || (overlap_ == Overlap::kSideBySide && !ready_.empty());
    if (task != kNone && leaves_work) ++news_;
    lock.unlock();
    if (task == kNone) {
      idle_.wait_until([&] { return news_ != seen || unfinished_ == 0 || is_ending_; });
      lock.lock();
      continue;
    }
    if (leaves_work) idle_.notify();
    bool is_done = true;
    if (is_shared(task)) {
      is_done = help_with(task, thread);
    } else {
      run_whole(task, thread);
    }
    lock.lock();
    std::erase(open_, task);
    if (is_done) finish(task);
  }
  lock.unlock();
  idle_.notify();
}

int DataflowExecutor::take() {
  const auto next =
      std::find_if(ready_.rbegin(), ready_.rend(), [&](int task) { return may_start(task); });
  const bool would_block = next != ready_.rend() && urgency_[*next].first < 0;
  if (next == ready_.rend() || (would_block && !open_.empty())) {
    return open_.empty() ? kNone : open_.front();
  }
  const int task = *next;
  ready_.erase(next.base() - 1);
  running_.push_back(task);
  if (is_shared(task)) open_.push_back(task);
  return task;
}

/// A queue takes calls from one thread at a time.
bool DataflowExecutor::may_start(int task) const {
  if (overlap_ == Overlap::kOneAtATime) return running_.empty();
  const Device* device = plan().tasks()[task].device;
  const auto shares_queue = [&](int other) { return plan().tasks()[other].device == device; };
  return device == nullptr || std::ranges::none_of(running_, shares_queue);
}

void DataflowExecutor::make_ready(int task) {
  if (tiles(task) == 0) return done_.push_back(task);
  const auto urgency = [&](int it) { return urgency_[it]; };
  ready_.insert(std::ranges::lower_bound(ready_, urgency(task), {}, urgency), task);
}

void DataflowExecutor::finish(int task) {
  std::erase(running_, task);
  done_.push_back(task);
  settle();
}

void DataflowExecutor::settle() {
  while (!done_.empty()) {
    const int task = done_.back();
    done_.pop_back();
    for (const int next : plan().order().successors(task)) {
      if (next < end_ && --awaited_[next] == 0) make_ready(next);
    }
    --unfinished_;
  }
}

}  // namespace oned
