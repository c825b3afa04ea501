#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/base/bytes.h"
#include "core/ir/state.h"

namespace oned {

/// What all the executors of a session share. Only one of them runs at a time.
struct Workspace {
  Buffer arena;
  /// By thread.
  std::vector<Buffer> scratch;
  State state;
  /// Any thread may set it. Runs then fail at their next task.
  std::atomic<bool> must_stop = false;

  void throw_if_stopped() const { require(!must_stop, "the run was cancelled"); }
};

/// Makes room, without keeping the contents. It grows by half at least, for tensors that grow in a
/// loop.
inline std::byte* make_room(Buffer& buffer, size_t bytes) {
  if (buffer.data() == nullptr || buffer.size() < bytes) {
    const size_t grown = std::max(bytes, buffer.size() + buffer.size() / 2);
    buffer = {};  // So that both never exist at once.
    buffer = Buffer(grown);
  }
  return buffer.data();
}

}  // namespace oned
