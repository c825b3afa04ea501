#pragma once

#include <span>
#include <vector>

#include "core/runtime/task.h"

namespace oned {

/// Which of a plan's tasks happen before which. The order of their numbers always keeps to it. A
/// device's task counts as done once it is enqueued, since each queue works in order.
class TaskOrder {
 public:
  TaskOrder() = default;
  /// Each task follows the one before it.
  static TaskOrder serial(size_t tasks);
  /// Each follows those that write its inputs. Those that touch the session's state keep their
  /// order.
  static TaskOrder by_dependence(std::span<const Task> tasks);

  bool is_serial() const { return descendants_.empty(); }
  /// Either may be the number of tasks, which stands for the end of the run.
  bool precedes(int earlier, int later) const;
  std::span<const int> successors(size_t task) const { return successors_[task]; }

 private:
  std::vector<std::vector<int>> successors_;
  /// A row of bits for each task.
  std::vector<uint64_t> descendants_;
  size_t row_words_ = 0;
};

}  // namespace oned
