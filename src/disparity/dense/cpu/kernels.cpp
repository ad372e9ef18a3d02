#include "disparity/dense/kernels.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <vector>

#include "core/parallel.h"
#include "core/rect.h"
#include "core/watch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "disparity/dense/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
// Each of these headers needs those above it.
// clang-format off
#include "disparity/dense/cpu/lanes-inl.h"
#include "disparity/dense/pixels-inl.h"
#include "disparity/dense/cpu/volume-inl.h"
// clang-format on

namespace subpix::dense::HWY_NAMESPACE {

/// The op is a copy, so that the compiler knows that no store changes it.
template <class Kind>
void process_area(const Kind op, const Rect area) {  // NOLINT(performance-unnecessary-value-param)
  for (Index row = area.row; row < area.end_row(); ++row) {
    for (Index col = area.col; col < area.end_col(); col += kLanes) process(op, row, col);
  }
}

void run_area(const PixelOp& op, const Rect& area) {
  std::visit([&](const auto& own) HWY_ATTR { process_area(own, area); }, op);
}

}  // namespace subpix::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::dense {
namespace {

class CpuKernels final : public Kernels {
 public:
  explicit CpuKernels(Watch* watch) : watch_(watch) {}

  void run(const PixelOp& op, const Rect& area) override {
    constexpr Index kPixels = 1 << 14;
    in_bands(area.row, area.end_row(), ceil_div(kPixels, area.cols), [&](Index first, Index end) {
      SUBPIX_DISPATCH(run_area)(op, between(first, area.col, end, area.end_col()));
    });
  }

  void choose(const Volume& volume) override {
    // A band of rows needs the costs of four more, so it is as tall as sharing the work allows.
    constexpr Index kFewestRows = 12;
    constexpr Index kMostRows = 128;
    constexpr Index kColumnBytes =
        2048;  // The paths of a band of columns then stay in the first-level cache.
    const Rect& area = volume.area;
    const Rect& inner = volume.inner;
    const Index threads = tbb::this_task_arena::max_concurrency();
    const Index rows =
        std::max(ceil_div(area.rows, round_up(ceil_div(area.rows, kMostRows), threads)), kFewestRows);
    in_bands(area.row, area.end_row(), rows, [&](Index first, Index end) {
      SUBPIX_DISPATCH(sum_rows)(volume, first, end);
    });
    in_bands(area.col, area.end_col(), ceil_div(kColumnBytes, volume.pitch), [&](Index first, Index end) {
      SUBPIX_DISPATCH(sum_columns)(volume, first, end);
    });
    in_bands(inner.row, inner.end_row(), kFewestRows, [&](Index first, Index end) {
      SUBPIX_DISPATCH(choose_rows)(volume, first, end);
    });
  }

  [[nodiscard]] int sum_copies() const override { return 1; }

 private:
  void in_bands(Index first, Index end, Index size, const std::function<void(Index, Index)>& work) const {
    parallel_each(ceil_div(end - first, size), [&](Index band) {
      if (watch_ != nullptr) watch_->advance(0);
      work(first + band * size, std::min(first + (band + 1) * size, end));
    });
  }

  Watch* watch_;
};

}  // namespace

std::unique_ptr<Kernels> cpu_kernels(Watch* watch) {
  return std::make_unique<CpuKernels>(watch);
}

}  // namespace subpix::dense
#endif
