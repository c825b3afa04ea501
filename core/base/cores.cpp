#include "core/base/cores.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

namespace oned {
namespace {

namespace fs = std::filesystem;

/// 0 if the file is missing or starts with no number.
double number_in(const fs::path& file) {
  double number = 0;
  std::ifstream(file) >> number;
  return number;
}

/// In cores, or infinite. Version 2 has one file, which may say "max"; version 1 has two, and -1.
double quota_of(const fs::path& group) {
  double quota = number_in(group / "cpu.cfs_quota_us");
  double period = number_in(group / "cpu.cfs_period_us");
  std::ifstream(group / "cpu.max") >> quota >> period;
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

/// A group's ancestors limit it too. In a container, only the top one may be mounted.
double least_quota(const fs::path& root) {
  double least = INFINITY;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    fs::path group = root / "sys/fs/cgroup" / controllers;
    least = std::min(least, quota_of(group));
    for (const fs::path& name : fs::path(path).relative_path())
      least = std::min(least, quota_of(group /= name));
  }
  return least;
}

}  // namespace

int useful_cores(std::span<const int> allowed, const fs::path& root) {
  std::vector<double> capacities;
  for (const int core : allowed) {
    const std::string name = "cpu" + std::to_string(core);
    capacities.push_back(number_in(root / "sys/devices/system/cpu" / name / "cpu_capacity"));
  }
  const double largest = capacities.empty() ? 0 : std::ranges::max(capacities);
  const auto big = std::ranges::count_if(capacities, [&](double it) { return 2 * it >= largest; });
  // A thread beyond the quota would get all of them stopped for the rest of each period.
  return std::max(1, static_cast<int>(std::min(static_cast<double>(big), least_quota(root))));
}

int available_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  std::vector<int> allowed;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores)) allowed.push_back(core);
  }
  return useful_cores(allowed, "/");
}

}  // namespace oned
