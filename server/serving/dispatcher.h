#pragma once

#include <array>
#include <deque>
#include <functional>

#include "core/base/thread_pool.h"

namespace oned {

/// 1 is the most urgent, as in Triton.
constexpr int kHighestPriority = 1;
constexpr int kNormalPriority = 5;
constexpr int kLowestPriority = 9;

/// What a run is for.
struct Duty {
  int priority = kLowestPriority;
  /// Any thread may set it. The run then ends before its next task, as cancelled.
  const std::atomic<bool>* must_stop = nullptr;
};

/// The one pool of threads on which all served models run. A thread leads an errand, or helps in
/// another's parallel region. Between tasks, a helper leaves for an errand that is at least as
/// urgent, and a leader sets its own aside for more urgent work. Thread-safe.
class Dispatcher {
 public:
  class SharedTeam;

  explicit Dispatcher(int threads);
  /// Runs the errands that are left.
  ~Dispatcher();

  int threads() const { return static_cast<int>(threads_.size()); }
  /// `errand` must not throw.
  void post(int priority, std::function<void()> errand);

 private:
  static constexpr int kNothing = kLowestPriority + 1;

  void serve();
  /// Does one errand or one spell of help that is more urgent than `priority`. False if none is.
  bool do_before(int priority);
  void help(SharedTeam& team, std::unique_lock<std::mutex>& lock);
  /// Needs the lock.
  void publish();

  std::mutex mutex_;
  std::array<std::deque<std::function<void()>>, kNothing> errands_;
  std::vector<SharedTeam*> open_regions_;
  /// The priorities of the most urgent errand, and of the most urgent region with a free seat.
  std::atomic<int> best_errand_ = kNothing;
  std::atomic<int> best_vacancy_ = kNothing;
  /// Runs that may open a region at any moment. Idle threads spin only while there are some.
  std::atomic<int> parallel_runs_ = 0;
  std::atomic<bool> is_stopping_ = false;
  WaitingRoom idle_;
  WaitingRoom leaving_;
  std::vector<std::jthread> threads_;
};

/// A session's share of the pool. On a thread that is not the pool's, it works alone.
class Dispatcher::SharedTeam final : public Team {
 public:
  /// Sets the team to work for as long as it lives.
  class Shift {
   public:
    Shift(SharedTeam& team, Duty duty);
    Shift(const Shift&) = delete;
    Shift& operator=(const Shift&) = delete;
    ~Shift();

   private:
    SharedTeam& team_;
  };

  SharedTeam(Dispatcher& pool, int threads) : pool_(pool), was_called_away_(threads) {}

  int threads() const override { return static_cast<int>(was_called_away_.size()); }
  bool is_called_away(int thread) const override;
  void give_way() override;

 private:
  friend class Dispatcher;
  void run_erased(const void* work, Call call) override;
  void call_work(int thread);
  bool must_stop() const { return duty_.must_stop != nullptr && *duty_.must_stop; }

  Dispatcher& pool_;
  Duty duty_;
  bool is_on_pool_ = false;
  /// By seat. One whose helper has left so may be taken again.
  mutable std::vector<char> was_called_away_;

  const void* work_ = nullptr;
  Call call_ = nullptr;
  /// These two need the pool's lock.
  std::vector<int> free_seats_;
  std::exception_ptr failure_;
  std::atomic<int> helpers_ = 0;
};

}  // namespace oned
