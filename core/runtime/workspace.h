#pragma once

#include <algorithm>
#include <atomic>
#include <map>
#include <vector>

#include "core/base/bytes.h"
#include "core/ir/state.h"
#include "core/runtime/device.h"

namespace oned {

/// A session's queue and buffers on a device.
class DeviceWorkspace {
 public:
  explicit DeviceWorkspace(const Device& device) : device_(device), queue_(device.open_queue()) {}

  DeviceQueue& queue() const { return *queue_; }
  DeviceBuffer* buffer(size_t index) const { return buffers_[index].first.get(); }
  /// Makes the first buffers at least this large, without keeping their contents.
  void make_room(std::span<const int64_t> sizes) {
    if (buffers_.size() < sizes.size()) buffers_.resize(sizes.size());
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (buffers_[i].first && buffers_[i].second >= sizes[i]) continue;
      buffers_[i].first.reset();
      buffers_[i] = {device_.allocate(sizes[i]), sizes[i]};
    }
  }

 private:
  const Device& device_;
  std::unique_ptr<DeviceQueue> queue_;
  /// With their sizes.
  std::vector<std::pair<std::unique_ptr<DeviceBuffer>, int64_t>> buffers_;
};

/// What all the executors of a session share. Only one of them runs at a time.
struct Workspace {
  Buffer arena;
  /// By thread.
  std::vector<Buffer> scratch;
  std::map<const Device*, DeviceWorkspace> devices;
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
