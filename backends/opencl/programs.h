#pragma once

#include <map>
#include <mutex>

#include "backends/opencl/disk_cache.h"
#include "backends/opencl/driver.h"

namespace oned::opencl {

/// The programs of one device. Each has a single kernel, so that a model pays only for its own.
class Programs {
 public:
  explicit Programs(const Driver& driver) : driver_(driver) {}

  /// The kernel in kernels/`kernel`.cl, built with `options`. It lasts as long as this object. A
  /// build that has failed is not tried again, but throws the same Error.
  const Code& get(const std::string& kernel, const std::string& options, const DiskCache& cache);

 private:
  struct Outcome {
    std::unique_ptr<Code> code;
    std::string failure;
  };

  std::unique_ptr<Code> build(const std::string& kernel, const std::string& options,
                              const DiskCache& cache) const;

  const Driver& driver_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Outcome> built_;
};

}  // namespace oned::opencl
