#pragma once

#include <list>

#include "server/serving/batch.h"

namespace oned {

/// What a model's options say of its requests.
struct LaneSettings {
  explicit LaneSettings(const Options& options);

  int priority;
  size_t max_queue;
  /// 0 for a model that is served without a batch axis.
  int64_t max_batch;
  bool merges;
  Request::Clock::duration batch_delay;
  Request::Clock::duration sequence_idle;
};

/// The way of requests to one version of a model: its queue, its batches, and its host while it is
/// loaded. Thread-safe.
class Lane : public std::enable_shared_from_this<Lane> {
 public:
  struct Parts {
    Dispatcher& pool;
    TaskThread& timers;
    /// Says that requests wait for attach() or fail_waiting(). It must not block.
    std::function<void()> demand_host;
  };

  Lane(ServedDescription description, Parts parts);

  const ServedDescription& description() const { return description_; }
  const LaneSettings& settings() const { return settings_; }
  std::shared_ptr<Sequence> new_sequence() const { return std::make_shared<Sequence>(sequences_); }

  /// Throws if it refuses the request, which then gets no call. A run that is quicker than waking
  /// a thread happens here.
  void submit(const RequestPtr& request);
  /// Ends a request with that code: at once if it waits, else before its next task.
  void stop(const RequestPtr& request, Code code);
  /// For a request that never got here.
  void count_failure(Code code);
  ServingStatistics statistics() const;

  void attach(std::shared_ptr<ModelHost> host);
  void fail_waiting(const Refusal& refusal);
  /// Drops the host, unless a request or a sequence needs it. Returns whether it has none now.
  bool detach_if_idle();
  /// Null if it is not loaded.
  std::shared_ptr<ModelHost> host() const;
  Request::Clock::time_point last_use() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void take_turn(int priority);
  void run(Request::Run& run, int priority, Lock& lock);
  /// For one that has not run.
  void drop(const RequestPtr& request, const Refusal& refusal, Lock& lock);

  // These need the lock.
  void admit(const RequestPtr& request);
  void enqueue(const RequestPtr& request);
  void post_turn(int priority);
  bool is_batch_due(int priority) const;
  void take_batch(int priority, Request::Run& run);
  bool has_working_host();
  void retire(Request& request, const Refusal* failure);

  const ServedDescription description_;
  const LaneSettings settings_;
  const Parts parts_;
  const std::shared_ptr<std::atomic<int>> sequences_ = std::make_shared<std::atomic<int>>(0);

  mutable std::mutex mutex_;
  std::shared_ptr<ModelHost> host_;
  bool has_demanded_host_ = false;
  /// By priority. A sequence has only its first request here.
  std::array<std::list<RequestPtr>, kLowestPriority + 1> waiting_;
  int running_ = 0;
  std::vector<Staging> stagings_;
  Request::Clock::time_point last_use_ = Request::Clock::now();
  /// The least time that a run has taken.
  std::chrono::nanoseconds quickest_ = std::chrono::nanoseconds::max();
  ServingStatistics statistics_;
};

}  // namespace oned
