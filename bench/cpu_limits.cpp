// What the processor can do at best, against which the manual sets the jobs' speeds.
#include <benchmark/benchmark.h>
#include <tbb/info.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_limits.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

/// Runs chains of multiply-adds, and returns how many it did.
Index multiply_add(float* value) {
  constexpr int kChains = 12;  // This is more than the units' pipelines hold.
  constexpr Index kSteps = 1 << 20;
  Vec chains[kChains];
  for (int k = 0; k < kChains; ++k) chains[k] = splat(*value + static_cast<float>(k));
  const Vec factor = splat(0.999F);
  for (Index step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Vec& chain : chains) chain = hn::MulAdd(chain, factor, factor);
  }
  for (const Vec& chain : chains) *value += total(chain) / 1e6F;
  return kSteps * kChains * kLanes;
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

HWY_EXPORT(multiply_add);

namespace {

/// Two threads on one core share its units, so the rate on all threads also counts the real cores.
void multiply_adds(benchmark::State& state) {
  float value = 1;
  Index count = 0;
  for ([[maybe_unused]] auto turn : state) count += HWY_DYNAMIC_DISPATCH(multiply_add)(&value);
  benchmark::DoNotOptimize(value);
  state.SetItemsProcessed(count);
}

BENCHMARK(multiply_adds)
    ->Name("limit/cpu/multiply_adds")
    ->Threads(1)
    ->Threads(tbb::info::default_concurrency())
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace subpix
#endif
