#pragma once

#include <atomic>
#include <cstdint>

namespace oned {

/// Threads that help their caller through one parallel region at a time.
class Team {
 public:
  virtual ~Team() = default;

  /// The caller counts.
  virtual int threads() const = 0;

  /// Calls `work(0)` here and `work(thread)` on each helper that comes before that returns. So
  /// `work` must share out its items by itself, and be able to finish them alone. Returns when all
  /// calls have, and rethrows the first exception. Allocates nothing.
  template <class Work>
  void run(const Work& work) {
    run_erased(&work, [](const void* it, int thread) { (*static_cast<const Work*>(it))(thread); });
  }

  /// Calls `body(index, thread)` for each index below `count`.
  template <class Body>
  void for_each(int64_t count, const Body& body) {
    std::atomic<int64_t> next = 0;
    run([&](int thread) {
      for (int64_t index = next++; index < count; index = next++) body(index, thread);
    });
  }

  /// Whether this thread is needed elsewhere. A helper then returns from its work, and may come
  /// again. The caller ends the region, and calls give_way().
  virtual bool is_called_away(int /*thread*/) const { return false; }
  /// For the caller, between regions: does what is more urgent. Throws if its own work is to end.
  virtual void give_way() {}

 protected:
  using Call = void (*)(const void* work, int thread);
  virtual void run_erased(const void* work, Call call) = 0;
};

}  // namespace oned
