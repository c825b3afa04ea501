#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/opencl/device.h"

namespace oned::opencl {

/// One of a kernel's buffers.
struct Slot {
  enum Kind { kNull, kInput, kOutput, kScratch, kConstant };

  static Slot input(int index = 0) { return {kInput, index}; }
  static Slot output(int index = 0) { return {kOutput, index}; }
  static Slot scratch() { return {kScratch}; }
  static Slot constant(std::shared_ptr<const Memory> memory) {
    return {kConstant, 0, std::move(memory)};
  }

  Kind kind = kNull;
  int index = 0;
  std::shared_ptr<const Memory> memory;
};

/// A call of the kernel in kernels/`kernel`.cl.
struct Launch {
  std::string kernel;
  /// Each set of them is a program to build, so they are for what inner loops need.
  std::string defines;
  /// The bytes of its struct in kernels/arguments.h.
  std::string arguments;
  std::vector<Slot> buffers;
  int64_t items;
  /// The size of work group that it needs, or 0 if any will do.
  int team = 0;
};

template <class Arguments>
std::string bytes_of(const Arguments& arguments) {
  return {reinterpret_cast<const char*>(&arguments), sizeof arguments};
}

struct WorkSize {
  /// Items in a work group.
  int group;
  /// About how many elements an item takes.
  int grain;
};

/// Those worth timing on the device, the best guess first.
std::vector<WorkSize> work_sizes(const ClDevice& device);

/// One way to do a task.
struct Recipe {
  std::string name;
  int group;
  std::vector<Launch> launches;
  int64_t scratch_bytes = 0;
  /// Throws if the operands are invalid.
  std::function<void(const DeviceOperands&)> check;
};

/// Such as "add_f16".
std::string kernel_name(const ClDevice& device, std::string_view family, const TensorType& type);

/// A recipe for each work size that makes a difference.
std::vector<Recipe> at_work_sizes(const ClDevice& device, const std::string& name,
                                  const std::function<std::vector<Launch>(int grain)>& launches);

/// The first is the one that last won on this device, or else the first recipe that builds. Only
/// that one is built now. Throws Error if none builds.
Variants variants_of(const ClDevice& device, std::vector<Recipe> recipes);

}  // namespace oned::opencl
