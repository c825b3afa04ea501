#include "server/serving/dispatcher.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "server/refusal.h"

namespace oned {
namespace {

thread_local const Dispatcher* this_threads_pool = nullptr;

/// Since Linux 6.12, a thread that wakes takes the core at once from one with longer time slices.
/// So neither a new request nor its client waits for a slice of inference to end.
void ask_for_long_slices() {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.slice_ns = 20'000'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/// The kernel may still let the threads that bring an urgent request wait for its next tick.
void offer_the_core() {
  using namespace std::chrono;
  thread_local steady_clock::time_point last_offer;
  if (steady_clock::now() < last_offer + 200us) return;
  sched_yield();
  last_offer = steady_clock::now();
}

}  // namespace

Dispatcher::Dispatcher(int threads) {
  for (int thread = 0; thread < threads; ++thread) {
    pthread_setname_np(threads_.emplace_back([this] { serve(); }).native_handle(), "inference");
  }
}

Dispatcher::~Dispatcher() {
  is_stopping_ = true;
  idle_.notify();
  for (std::jthread& thread : threads_) thread.join();
}

void Dispatcher::post(int priority, std::function<void()> errand) {
  std::unique_lock lock(mutex_);
  errands_[priority].push_back(std::move(errand));
  publish();
  lock.unlock();
  idle_.notify_one();
}

void Dispatcher::publish() {
  int errand = kHighestPriority, vacancy = kNothing;
  while (errand < kNothing && errands_[errand].empty()) ++errand;
  for (const SharedTeam* team : open_regions_) {
    if (!team->free_seats_.empty()) vacancy = std::min(vacancy, team->duty_.priority);
  }
  best_errand_ = errand;
  best_vacancy_ = vacancy;
}

void Dispatcher::serve() {
  this_threads_pool = this;
  ask_for_long_slices();
  const auto is_needed = [this] {
    return best_errand_ < kNothing || best_vacancy_ < kNothing || is_stopping_;
  };
  while (true) {
    if (do_before(kNothing)) continue;
    if (is_stopping_) return;
    // Spinning for the next request would keep a core from the threads that bring it.
    WaitingRoom::spin_until([&] { return is_needed() || parallel_runs_ == 0; });
    idle_.sleep_until(is_needed);
  }
}

bool Dispatcher::do_before(int priority) {
  std::unique_lock lock(mutex_);
  if (best_errand_ >= priority && best_vacancy_ >= priority) return false;
  if (best_vacancy_ < best_errand_) {
    help(**std::ranges::find_if(open_regions_,
                                [this](const SharedTeam* team) {
                                  return !team->free_seats_.empty() &&
                                         team->duty_.priority == best_vacancy_;
                                }),
         lock);
    return true;
  }
  const std::function<void()> errand = std::move(errands_[best_errand_].front());
  errands_[best_errand_].pop_front();
  publish();
  lock.unlock();
  errand();
  return true;
}

void Dispatcher::help(SharedTeam& team, std::unique_lock<std::mutex>& lock) {
  const int seat = team.free_seats_.back();
  team.free_seats_.pop_back();
  team.was_called_away_[seat] = 0;
  ++team.helpers_;
  publish();
  lock.unlock();
  team.call_work(seat);
  if (team.was_called_away_[seat] != 0) {
    lock.lock();
    team.free_seats_.push_back(seat);
    publish();
    lock.unlock();
    idle_.notify_one();
  }
  --team.helpers_;
  leaving_.notify();
}

Dispatcher::SharedTeam::Shift::Shift(SharedTeam& team, Duty duty) : team_(team) {
  team.duty_ = duty;
  team.is_on_pool_ = this_threads_pool == &team.pool_;
  if (team.is_on_pool_ && team.threads() > 1) ++team.pool_.parallel_runs_;
}

Dispatcher::SharedTeam::Shift::~Shift() {
  if (team_.is_on_pool_ && team_.threads() > 1) --team_.pool_.parallel_runs_;
  team_.duty_ = {};
}

bool Dispatcher::SharedTeam::is_called_away(int thread) const {
  if (thread == 0 && must_stop()) return true;
  if (!is_on_pool_) return false;
  if (duty_.priority > kNormalPriority) offer_the_core();
  const int errand = pool_.best_errand_.load(std::memory_order_relaxed);
  const int best = std::min(errand, pool_.best_vacancy_.load(std::memory_order_relaxed));
  if (best >= duty_.priority && (thread == 0 || errand > duty_.priority)) return false;
  was_called_away_[thread] = 1;
  return true;
}

void Dispatcher::SharedTeam::give_way() {
  while (!must_stop() && is_on_pool_ && pool_.do_before(duty_.priority)) continue;
  if (must_stop()) refuse(Code::kCancelled, "the request was cancelled");
}

void Dispatcher::SharedTeam::run_erased(const void* work, Call call) {
  if (!is_on_pool_ || threads() == 1) return call(work, 0);
  std::unique_lock lock(pool_.mutex_);
  work_ = work;
  call_ = call;
  free_seats_.clear();
  for (int seat = threads() - 1; seat > 0; --seat) free_seats_.push_back(seat);
  pool_.open_regions_.push_back(this);
  pool_.publish();
  lock.unlock();
  pool_.idle_.notify();

  call_work(0);

  lock.lock();
  std::erase(pool_.open_regions_, this);
  pool_.publish();
  lock.unlock();
  pool_.leaving_.wait_until([this] { return helpers_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Dispatcher::SharedTeam::call_work(int thread) {
  try {
    call_(work_, thread);
  } catch (...) {
    const std::lock_guard lock(pool_.mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace oned
