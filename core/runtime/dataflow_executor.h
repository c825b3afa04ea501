#pragma once

#include <mutex>

#include "core/runtime/executor.h"

namespace oned {

/// Starts each task when those that it follows are done, the most urgent first. Threads that find
/// none to start help with the tiles of one that runs.
class DataflowExecutor : public Executor {
 public:
  enum class Overlap { kOneAtATime, kSideBySide };

  DataflowExecutor(std::shared_ptr<const Plan> plan, Team& team,
                   std::shared_ptr<Workspace> workspace, Overlap overlap);

 private:
  static constexpr int kNone = -1;

  void run_tasks(size_t first, size_t end) override;
  void run_region();
  void work(int thread);
  bool is_shared(int task) const { return has_tiles_to_share() && tiles(task) > 1; }
  // These need the lock.
  int take();
  bool may_start(int task) const;
  void make_ready(int task);
  void finish(int task);
  void settle();

  Overlap overlap_;
  /// By task. The one that is highest starts first.
  std::vector<std::pair<int, double>> urgency_;

  std::mutex mutex_;
  int end_ = 0;
  /// By task: how many of those that it follows are not done.
  std::vector<int> awaited_;
  /// By rising urgency.
  std::vector<int> ready_;
  std::vector<int> running_;
  /// Those that run and may have tiles left to take.
  std::vector<int> open_;
  /// Those that are done, but whose successors do not know yet.
  std::vector<int> done_;

  std::atomic<int> unfinished_ = 0;
  /// Counts the times that there was new work.
  std::atomic<uint64_t> news_ = 0;
  /// Whether a thread has failed, or the caller has been called away.
  std::atomic<bool> is_ending_ = false;
  WaitingRoom idle_;
};

}  // namespace oned
