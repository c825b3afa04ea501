#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/runtime/device.h"
#include "core/runtime/task_order.h"

namespace oned {

/// What a plan needs on one device.
struct DeviceMemory {
  const Device* device;
  /// Of the buffers that each session has.
  std::vector<int64_t> sizes;
  /// For the values that are not constants.
  std::unordered_map<const Value*, size_t> buffer_of;
  /// The queue runs one kernel at a time, so all share it.
  std::optional<size_t> scratch;
  std::unordered_map<const Value*, std::shared_ptr<DeviceBuffer>> constants;
};

/// Gives the values on `memory.device` their buffers. The tasks have been prepared.
void plan_buffers(std::span<const Task> tasks, const TaskOrder& order, DeviceMemory& memory);

/// The largest buffer that a prepared task of a device needs, apart from constants.
int64_t largest_buffer(const Task& task);

}  // namespace oned
