#include "core/base/cores.h"

#include <gtest/gtest.h>

#include <map>

#include "core/base/file.h"
#include "tests/support/files.h"

namespace oned {
namespace {

int cores_with(const std::map<std::string, std::string>& files,
               const std::vector<int>& allowed = {0, 1, 2, 3, 4, 5}) {
  const TemporaryFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    write_file(root / name, text);
  }
  return useful_cores(allowed, root.path());
}

TEST(Cores, FollowTheAffinity) {
  EXPECT_EQ(cores_with({}), 6);
  EXPECT_EQ(cores_with({}, {3, 9}), 2);
  EXPECT_GE(available_cores(), 1);
}

TEST(Cores, StayWithinTheQuotaOfEachGroupAbove) {
  const auto with_limits = [](const char* outer, const char* inner) {
    return cores_with({{"proc/self/cgroup", "0::/outer/inner\n"},
                       {"sys/fs/cgroup/outer/cpu.max", outer},
                       {"sys/fs/cgroup/outer/inner/cpu.max", inner}});
  };
  EXPECT_EQ(with_limits("max 100000\n", "max 100000\n"), 6);
  EXPECT_EQ(with_limits("250000 100000\n", "max 100000\n"), 2);
  EXPECT_EQ(with_limits("400000 100000\n", "20000 100000\n"), 1);
}

TEST(Cores, ReadVersionOneInAContainer) {
  const auto with_quota = [](const char* quota) {
    return cores_with({{"proc/self/cgroup", "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n"},
                       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", quota},
                       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n"}});
  };
  EXPECT_EQ(with_quota("150000\n"), 3);
  EXPECT_EQ(with_quota("-1\n"), 6);
}

TEST(Cores, LittleOnesCountOnlyAmongThemselves) {
  std::map<std::string, std::string> files;
  for (const char* capacity : {"380", "380", "380", "850", "850", "1024"}) {
    files.emplace("sys/devices/system/cpu/cpu" + std::to_string(files.size()) + "/cpu_capacity",
                  capacity);
  }
  EXPECT_EQ(cores_with(files), 3);
  EXPECT_EQ(cores_with(files, {0, 1}), 2);
}

}  // namespace
}  // namespace oned
