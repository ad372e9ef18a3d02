// Registers a benchmark, unless it needs a GPU and there is none.
#pragma once

#include <benchmark/benchmark.h>

#include <string>

#include "support/images.h"

namespace subpix::test {

template <class... Arguments>
void add_benchmark(const std::string& name, const Arguments&... arguments) {
  if (name.find("cuda") != std::string::npos && !has_gpu()) return;
  benchmark::RegisterBenchmark(name.c_str(), arguments...)->UseRealTime()->Unit(benchmark::kMillisecond);
}

}  // namespace subpix::test
