#include "core/runtime/linear_executor.h"

namespace oned {

void LinearExecutor::run_tasks(size_t first, size_t end) {
  if (!has_tiles_to_share()) {
    for (size_t task = first; task < end; ++task) {
      workspace().throw_if_stopped();
      run_whole(task, 0);
    }
    return;
  }
  reset_tiles(first, end);
  failed_ = false;
  pool().run([&](int thread) {
    try {
      work(first, end, thread);
    } catch (...) {
      failed_ = true;
      barrier_.notify();
      throw;
    }
  });
}

void LinearExecutor::work(size_t first, size_t end, int thread) {
  for (size_t task = first; task < end && !failed_; ++task) {
    workspace().throw_if_stopped();
    // A lone tile stays with the caller, whose cache has what the last lone tile wrote.
    if ((tiles(task) > 1 || thread == 0) && help_with(task, thread)) barrier_.notify();
    barrier_.wait_until([&] { return is_finished(task) || failed_; });
  }
}

}  // namespace oned
