#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "core/cgroup.h"

namespace subpix::test {
namespace {

std::optional<Index> limit_with(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "subpix-" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::optional<Index> limit = cgroup_limit(root);
  std::filesystem::remove_all(root);
  return limit;
}

TEST(ControlGroups, TheTightestLimitAboveTheProcessCounts) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/slurm/job_7/step_0\n"},
                        {"sys/fs/cgroup/slurm/memory.max", "9000\n"},
                        {"sys/fs/cgroup/slurm/job_7/memory.max", "4000\n"},
                        {"sys/fs/cgroup/slurm/job_8/memory.max", "1000\n"},
                        {"sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n"}}),
            4000);
}

TEST(ControlGroups, AContainerSeesItsOwnAtTheTop) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "5000\n"}}), 5000);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n"},
                        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "6000\n"}}),
            6000);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}}),
            std::nullopt);
}

}  // namespace
}  // namespace subpix::test
