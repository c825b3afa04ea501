#pragma once

// The few OpenCL objects that the backend needs. Only driver.cpp sees the API. Failures throw
// Error.

#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "core/runtime/device.h"

struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_kernel;
struct _cl_mem;
struct _cl_program;

namespace oned::opencl {

struct Release {
  void operator()(_cl_command_queue* queue) const;
  void operator()(_cl_context* context) const;
  void operator()(_cl_kernel* kernel) const;
  void operator()(_cl_mem* memory) const;
  void operator()(_cl_program* program) const;
};
template <class Object>
using Handle = std::unique_ptr<Object, Release>;

struct Memory : DeviceBuffer {
  explicit Memory(Handle<_cl_mem> handle) : handle(std::move(handle)) {}
  Handle<_cl_mem> handle;
};

/// A built program, and the one kernel in it.
class Code {
 public:
  /// What the driver can load in place of the source, or nothing if it gives none.
  std::string binary() const;
  /// The most items that a work group of it can have.
  int64_t largest_group() const { return largest_group_; }

 private:
  friend class CommandQueue;
  friend class Driver;
  Handle<_cl_program> program_;
  Handle<_cl_kernel> kernel_;
  int64_t largest_group_ = 1;
  /// A kernel holds its arguments, from setting them until it is enqueued.
  mutable std::mutex mutex_;
};

class CommandQueue {
 public:
  explicit CommandQueue(Handle<_cl_command_queue> handle) : handle_(std::move(handle)) {}

  /// These two wait.
  void write(std::span<const std::byte> from, const Memory& to, int64_t offset = 0);
  void read(const Memory& from, std::span<std::byte> to);
  /// The kernel takes a struct, and then buffers, which may be null. `group` divides `items`.
  void launch(const Code& code, std::string_view arguments, std::span<const Memory* const> buffers,
              size_t items, size_t group);
  void finish();

 private:
  Handle<_cl_command_queue> handle_;
};

/// An open device. Any thread may use it.
class Driver {
 public:
  /// The first device whose identity contains `wanted`, in any case. GPUs come first, CPUs last.
  explicit Driver(std::string_view wanted);

  const std::string& identity() const { return identity_; }
  bool is_cpu() const { return is_cpu_; }
  /// The floats in one of its vector registers.
  int native_lanes() const { return native_lanes_; }

  /// Has slack for a kernel to load a whole vector at the last element.
  std::unique_ptr<Memory> allocate(int64_t bytes) const;
  std::unique_ptr<Memory> copy_of(std::span<const std::byte> bytes) const;
  CommandQueue open_queue() const;

  std::unique_ptr<Code> compile(std::string_view source, const std::string& kernel,
                                const std::string& options) const;
  std::unique_ptr<Code> load(std::string_view binary, const std::string& kernel,
                             const std::string& options) const;

 private:
  std::unique_ptr<Code> build(Handle<_cl_program> program, const std::string& kernel,
                              const std::string& options) const;

  _cl_device_id* device_;
  std::string identity_;
  bool is_cpu_;
  int native_lanes_;
  bool divides_exactly_;
  int64_t largest_buffer_;
  Handle<_cl_context> context_;
  /// For filling new buffers.
  std::unique_ptr<CommandQueue> own_queue_;
};

}  // namespace oned::opencl
