#pragma once

#include <filesystem>
#include <span>

namespace oned {

/// How many threads this process can keep busy: one for each core that it may run on, within its
/// control groups' quotas. Little cores do not count beside big ones, which would wait for them.
int available_cores();

/// The same for the cores of these numbers, with /proc and /sys under `root`.
int useful_cores(std::span<const int> allowed, const std::filesystem::path& root);

}  // namespace oned
