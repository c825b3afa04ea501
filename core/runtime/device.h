#pragma once

// For backends with memory of their own. The plan keeps tensors there from task to task, and adds
// the copies to and from the host as tasks. A tensor starts its buffer, which may be larger, since
// tensors that never live at once share one.

#include <memory>
#include <span>

#include "core/runtime/backend.h"

namespace oned {

/// A block of a device's memory. Any of the device's queues may use it.
class DeviceBuffer {
 public:
  virtual ~DeviceBuffer() = default;
};

/// A session's work on a device, done in the order in which it was enqueued. Calls come from one
/// thread at a time, though not always the same. They throw Error, and should not allocate.
class DeviceQueue {
 public:
  virtual ~DeviceQueue() = default;

  /// Enqueues a copy, with any change to the device's layout or precision. The tensor has elements,
  /// and `from` may be overwritten as soon as the call returns.
  virtual void upload(const TensorView& from, DeviceBuffer& to) = 0;
  /// The reverse. It waits until `to` is written.
  virtual void download(DeviceBuffer& from, const MutableTensorView& to) = 0;
  /// Waits for all that was enqueued.
  virtual void finish() = 0;
};

/// Sessions on any thread share it.
class Device {
 public:
  virtual ~Device() = default;

  /// Throws Error if there is no room. While planning, that sends the work to the next backend.
  virtual std::unique_ptr<DeviceBuffer> allocate(int64_t bytes) const = 0;
  virtual std::unique_ptr<DeviceQueue> open_queue() const = 0;

  /// What a tensor takes there, which padding or half precision may change.
  virtual int64_t bytes_for(const TensorType& type) const { return type.bytes(); }
  /// Whether a reshape leaves the device's bytes as they are. If not, the backend must claim it.
  virtual bool is_same_layout(const TensorType& /*from*/, const TensorType& /*to*/) const {
    return true;
  }
};

struct DeviceOperands {
  /// One that the backend's device opened.
  DeviceQueue& queue;
  /// One for each of the claim's inputs, or null if it is omitted. Constants among them were
  /// uploaded while planning.
  std::span<DeviceBuffer* const> inputs;
  std::span<DeviceBuffer* const> outputs;
  /// Of the kernel's scratch_bytes(). It may be null if that is 0.
  DeviceBuffer* scratch;
};

/// What a backend with a device prepares. Sessions share it, so two threads may enqueue it at once,
/// each on a queue of its own.
class DeviceKernel : public Kernel {
 public:
  /// Does not wait for the work.
  virtual void enqueue(const DeviceOperands& operands) const = 0;

  int64_t tiles() const final { return 1; }
  void run(const Operands& operands, int64_t /*tile*/, std::byte* /*scratch*/) const final {
    enqueue(*operands.device);
  }
};

}  // namespace oned
