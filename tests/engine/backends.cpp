#include "engine/backends.h"

#include <hwy/targets.h>

#include "support/images.h"

namespace subpix::test {

std::vector<Backend> devices() {
  return {{"cpu", Device::Kind::cpu}, {"cuda", Device::Kind::cuda}};
}

std::vector<Backend> targets() {
  std::vector<Backend> all{{"cuda", Device::Kind::cuda}};
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    all.push_back({hwy::TargetName(target), Device::Kind::cpu, target});
  }
  return all;
}

void BackendTest::SetUp() {
  if (on_gpu() && !has_gpu()) GTEST_SKIP() << "no GPU: " << list_gpus().why_none;
  if (GetParam().simd_target == 0) return;
  hwy::SetSupportedTargetsForTest(GetParam().simd_target);
  ASSERT_EQ(cpu_info().instruction_set, GetParam().name);
}

void BackendTest::TearDown() {
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace subpix::test
