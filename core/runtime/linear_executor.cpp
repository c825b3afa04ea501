#include "core/runtime/linear_executor.h"

namespace oned {

void LinearExecutor::run_tasks(size_t first, size_t end) {
  if (!has_tiles_to_share()) {
    for (size_t task = first; task < end; ++task) {
      workspace().throw_if_stopped();
      if (team().is_called_away(0)) team().give_way();
      run_whole(task, 0);
    }
    return;
  }
  reset_tiles(first, end);
  while ((first = run_region(first, end)) < end) team().give_way();
}

size_t LinearExecutor::run_region(size_t first, size_t end) {
  size_t reached = end;
  is_ending_ = false;
  const auto end_early = [this] {
    is_ending_ = true;
    barrier_.notify();
  };
  team().run([&](int thread) {
    try {
      const size_t next = work(first, end, thread);
      if (thread != 0) return;
      reached = next;
      if (next < end) end_early();
    } catch (...) {
      end_early();
      throw;
    }
  });
  return reached;
}

size_t LinearExecutor::work(size_t first, size_t end, int thread) {
  for (size_t task = first; task < end; ++task) {
    workspace().throw_if_stopped();
    if (is_ending_ || team().is_called_away(thread)) return task;
    // A lone tile stays with the caller, whose cache has what the last lone tile wrote.
    if ((tiles(task) > 1 || thread == 0) && help_with(task, thread)) barrier_.notify();
    barrier_.wait_until([&] { return is_finished(task) || is_ending_; });
  }
  return end;
}

}  // namespace oned
