#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "backends/opencl/kernels/arguments.h"
#include "backends/opencl/programs.h"
#include "core/ops/fused_activation.h"

namespace oned::opencl {

/// What all forms of one backend share.
struct Hardware {
  Hardware(std::string_view wanted, bool treats_as_gpu);

  Driver driver;
  Programs programs{driver};
  /// Whether it wants many small items, in place of few that each fill a core's registers.
  bool is_gpu;
  int lanes;
};

/// The hardware under one job's options. Tensors lie on it densely, in the model's order of axes.
class ClDevice : public Device {
 public:
  ClDevice(Hardware& hardware, const BackendOptions& options);

  std::unique_ptr<DeviceBuffer> allocate(int64_t bytes) const override;
  std::unique_ptr<DeviceQueue> open_queue() const override;
  int64_t bytes_for(const TensorType& type) const override {
    return type.elements() * stored_size(type.dtype);
  }

  bool is_gpu() const { return hardware_.is_gpu; }
  int lanes() const { return hardware_.lanes; }
  const DiskCache& cache() const { return cache_; }

  DType stored_type(DType type) const {
    return float16_ && type == DType::kFloat32 ? DType::kFloat16 : type;
  }
  int64_t stored_size(DType type) const { return element_size(stored_type(type)); }
  /// These three take floats, bools and quantized bytes.
  int format_of(DType type) const;
  Source source_of(const TensorType& type) const;
  Target target_of(const TensorType& type, Activation activation = Activation::kNone) const;

  const Code& code(const std::string& kernel, const std::string& defines) const;

  template <class Range>
  std::shared_ptr<const Memory> table(const Range& values) const {
    return hardware_.driver.copy_of(std::as_bytes(std::span(values)));
  }
  /// What `pack` makes of `source`, shared for as long as a kernel holds it. `layout` names
  /// everything else that the result depends on.
  std::shared_ptr<const Memory> weights(const Bytes& source, const std::string& layout,
                                        const std::function<Buffer()>& pack) const;

 private:
  Hardware& hardware_;
  bool float16_;
  DiskCache cache_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<const std::byte*, std::string>, std::weak_ptr<const Memory>> weights_;
};

class ClQueue : public DeviceQueue {
 public:
  ClQueue(const ClDevice& device, CommandQueue commands)
      : device_(device), commands_(std::move(commands)) {}

  void upload(const TensorView& from, DeviceBuffer& to) override;
  void download(DeviceBuffer& from, const MutableTensorView& to) override;
  void finish() override { commands_.finish(); }

  CommandQueue& commands() { return commands_; }
  /// The start of a buffer, valid until the next call on this queue. It waits.
  std::span<const std::byte> peek(const DeviceBuffer& buffer, int64_t bytes);

 private:
  std::span<std::byte> staging(int64_t bytes);

  const ClDevice& device_;
  CommandQueue commands_;
  Buffer staging_;
};

}  // namespace oned::opencl
