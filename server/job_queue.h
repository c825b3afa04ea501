#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>

namespace oned {

/// Lets a limited number of jobs run at once, in the order of their arrival. Thread-safe.
class JobQueue {
 public:
  /// A job's place in the queue, and later its slot.
  class Ticket {
   public:
    explicit Ticket(JobQueue& queue);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    /// Whether the job may run, after waiting at most `patience` for that.
    bool wait(std::chrono::milliseconds patience);

   private:
    JobQueue& queue_;
  };

  struct Load {
    int running = 0;
    int queued = 0;
  };

  explicit JobQueue(int slots) : slots_(slots) {}

  int slots() const { return slots_; }
  Load load() const;

 private:
  const int slots_;
  mutable std::mutex mutex_;
  std::condition_variable freed_;
  /// The first `slots_` of them run.
  std::list<const Ticket*> tickets_;
};

}  // namespace oned
