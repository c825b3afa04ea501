#pragma once

#include <memory>
#include <string>

#include "core/runtime/backend.h"

namespace oned {

struct OpenClSettings {
  /// A part of the wanted device's name. With none, a GPU goes ahead of a CPU.
  std::string device;
  /// Gives a CPU the kernels and work sizes of a GPU, so that they can be tested without one.
  bool treats_as_gpu = false;
};

/// It opens no driver until it is asked for its identity, its device or a claim.
std::shared_ptr<const Backend> make_opencl_backend(OpenClSettings settings = {});

}  // namespace oned
