#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <string>

namespace oned {

/// Lets a limited number of jobs run at once, in the order of their arrival, but first that of the
/// user who has the fewest running. Thread-safe.
class JobQueue {
 public:
  /// A job's place in the queue, and later its slot.
  class Ticket {
   public:
    explicit Ticket(JobQueue& queue, std::string user = "");
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    /// Whether the job may run, after waiting at most `patience` for that.
    bool wait(std::chrono::milliseconds patience);

    /// For a job that runs: whether it is now the only one, until its ticket goes. From the first
    /// call on, no other starts, and this one must stay idle until it is alone or has given up.
    bool wait_to_be_alone(std::chrono::milliseconds patience);
    /// False, and it still waits, while another job is alone.
    bool give_up_being_alone();

   private:
    friend class JobQueue;
    enum class State { kQueued, kRunning, kWaitingToBeAlone, kAlone };

    JobQueue& queue_;
    const std::string user_;
    State state_ = State::kQueued;
  };

  struct Load {
    int running = 0;
    int queued = 0;
  };

  explicit JobQueue(int slots) : slots_(slots) {}

  int slots() const { return slots_; }
  Load load() const;
  /// Whether a job is alone.
  bool is_reserved() const;

 private:
  // These need the lock.
  int count(Ticket::State state) const;
  void advance();

  const int slots_;
  mutable std::mutex mutex_;
  std::condition_variable advanced_;
  std::list<Ticket*> tickets_;
};

}  // namespace oned
