#include "core/base/thread_pool.h"

#include <sched.h>

#include <utility>

namespace oned {

void WaitingRoom::relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

void WaitingRoom::leave_the_wakers_core() const {
  const int core = sched_getcpu();
  cpu_set_t allowed;
  if (core < 0 || core != wakers_core_ || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
}

void WaitingRoom::notify() {
  if (sleepers_ == 0) return;
  wakers_core_ = sched_getcpu();
  const std::lock_guard lock(mutex_);
  wake_.notify_all();
}

void WaitingRoom::notify_one() {
  if (sleepers_ == 0) return;
  wakers_core_ = sched_getcpu();
  const std::lock_guard lock(mutex_);
  wake_.notify_one();
}

ThreadPool::ThreadPool(int threads) {
  for (int thread = 1; thread < threads; ++thread) {
    helpers_.emplace_back([this, thread] { help(thread); });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  idle_.notify();
}

void ThreadPool::run_erased(const void* work, Call call) {
  if (helpers_.empty()) return call(work, 0);
  const std::lock_guard lock(region_mutex_);
  work_ = work;
  call_ = call;
  ++region_;
  idle_.notify();
  call_work(0);
  ++region_;
  leaving_.wait_until([&] { return inside_ == 0; });
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::help(int thread) {
  uint64_t served = 0;
  while (true) {
    uint64_t region = 0;
    idle_.wait_until([&] {
      region = region_;
      return stopping_ || (region % 2 == 1 && region != served);
    });
    if (stopping_) return;
    served = region;
    // Enter, then look again: the caller closes the region, then waits for those inside.
    ++inside_;
    if (region_ == region) call_work(thread);
    --inside_;
    leaving_.notify();
  }
}

void ThreadPool::call_work(int thread) {
  try {
    call_(work_, thread);
  } catch (...) {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }
}

}  // namespace oned
