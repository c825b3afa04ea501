#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "server/caller.h"

namespace oned {
namespace v1 {
class Confinement;
}

/// What the administrator adds to the reach of the workers that may use devices.
struct Sandbox {
  std::vector<std::string> readable;
  std::vector<std::string> writable;
};

/// What this kernel has, such as "landlock 6, seccomp", or "none".
std::string available_confinement();

/// Takes from a worker, for good, the network and all files beyond its job. It has one thread, and
/// its current folder is its own.
void confine_this_process(const v1::Confinement& confinement,
                          const std::filesystem::path& cache_folder);

/// Creates it. Drivers keep programs there, so users must not share one.
std::filesystem::path cache_folder_of(const Caller& caller, const std::filesystem::path& cache);

}  // namespace oned
