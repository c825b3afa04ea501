#pragma once

#include <list>
#include <vector>

#include "core/runtime/task.h"

namespace oned {

/// The twins of a graph's values in the memories of devices. That of a constant has its data.
using DeviceValues = std::list<Value>;

enum class Downloads {
  /// Just ahead of the first task that needs the value on the host, or else at the end.
  kWhenNeeded,
  /// Of each result at once, for an observer.
  kAll,
};

/// Makes the tasks of devices read and write twins, and adds the copies between the memories. The
/// graph's outputs end up on the host.
DeviceValues add_transfers(const Graph& graph, Downloads downloads, std::vector<Task>& tasks);

}  // namespace oned
