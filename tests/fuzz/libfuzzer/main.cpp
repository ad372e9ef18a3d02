#include <cstddef>

#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  subpix::fuzz::run(SUBPIX_FUZZ_TARGET, {data, size});
  return 0;
}
