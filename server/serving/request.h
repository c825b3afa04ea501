#pragma once

#include <deque>

#include "server/serving/model_host.h"
#include "server/serving/statistics.h"
#include "server/task_thread.h"

namespace oned {

struct Sequence;

/// One inference, as a protocol hands it to a lane.
struct Request {
  using Clock = std::chrono::steady_clock;

  struct Input {
    /// Of the model's element type. It has no data if there is a `fetch`.
    Tensor tensor;
    /// Writes the elements, when the request is about to run.
    std::function<void(const MutableTensorView&)> fetch;
  };

  /// By port. One that is fed back may be missing.
  std::vector<std::optional<Input>> inputs;
  /// The size of the batch axis, for a model that has one.
  int64_t rows = 1;
  int priority = kLowestPriority;
  Clock::time_point arrival = Clock::now();
  Clock::time_point deadline = Clock::time_point::max();
  std::shared_ptr<Sequence> sequence;
  bool ends_sequence = false;
  /// Takes the outputs. If it throws, the request fails.
  ModelHost::Receiver deliver;
  /// Called once, from any thread, with null for a success.
  std::function<void(const Refusal*)> done;

  // The rest is the lane's, under its lock.
  enum class Stage { kNew, kFollowing, kWaiting, kRunning, kDone };
  struct Run;
  Stage stage = Stage::kNew;
  /// Why it is to end early.
  Code stop = Code::kOk;
  Run* run = nullptr;
  std::optional<TaskThread::Id> alarm;
};
using RequestPtr = std::shared_ptr<Request>;

/// The requests that run together.
struct Request::Run {
  std::vector<RequestPtr> members;
  /// Set once none of them wants its answer.
  std::atomic<bool> must_stop = false;
};

/// A stream's state. Its requests run one at a time, in the order of their arrival.
struct Sequence {
  /// The sequences of a lane count themselves here.
  explicit Sequence(std::shared_ptr<std::atomic<int>> its_census) : census(std::move(its_census)) {
    ++*census;
  }
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;
  ~Sequence() { --*census; }

  const std::shared_ptr<std::atomic<int>> census;
  std::atomic<int> unanswered = 0;
  std::atomic<Request::Clock::time_point> last_use = Request::Clock::now();

  // Under the lane's lock.
  std::deque<RequestPtr> followers;
  bool has_ended = false;

  // For the request that runs.
  std::shared_ptr<ModelHost> host;
  std::unique_ptr<ModelHost::Memory> memory;
  /// By input.
  std::map<size_t, Tensor> fed;
  bool is_lost = false;
};

}  // namespace oned
