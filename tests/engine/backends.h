// Fixtures that run one test on every back end. Those that need a GPU are skipped where there is none.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "subpix/execution.h"

namespace subpix::test {

struct Backend {
  std::string name;
  Device::Kind kind;
  /// Highway's number for the instruction set. Zero leaves the choice to the library.
  std::int64_t simd_target = 0;

  friend std::ostream& operator<<(std::ostream& out, const Backend& backend) { return out << backend.name; }
};

/// The CPU and CUDA.
[[nodiscard]] std::vector<Backend> devices();

/// Each instruction set that this CPU has, and CUDA.
[[nodiscard]] std::vector<Backend> targets();

class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] static bool on_gpu() { return GetParam().kind == Device::Kind::cuda; }
  [[nodiscard]] static Execution execution(int threads = 0, Index memory = 0) {
    return {{GetParam().kind}, threads, memory};
  }
};

#define SUBPIX_TEST_ON(backends, Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(backends()), testing::PrintToStringParamName())

}  // namespace subpix::test
