#include "disparity/dense/kernels.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "core/parallel.h"
#include "core/rect.h"
#include "core/watch.h"
#include "disparity/dense/cpu/window.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "disparity/dense/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
// Each of these headers needs those above it.
// clang-format off
#include "disparity/dense/cpu/lanes-inl.h"
#include "disparity/dense/pixels-inl.h"
#include "disparity/dense/cpu/bytes-inl.h"
#include "disparity/dense/cpu/costs-inl.h"
#include "disparity/dense/cpu/paths-inl.h"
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

/// Takes some columns of a strip. The costs of the rows above `known` are in the window already.
void match_columns(const Window& window, const Rect& part, Index known, Index end_row) {
  with_pitch(window.volume, [&](auto pitch) HWY_ATTR {
    if (known < end_row) find_costs<pitch>(window, between(known, part.col, end_row, part.end_col()));
    sum_columns<pitch>(window, part, end_row);
  });
}

void match_rows(const Window& window, Index first, Index end) {
  with_pitch(window.volume, [&](auto pitch) HWY_ATTR { choose_rows<pitch>(window, first, end); });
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
    const Rect& area = volume.area;
    const Window window(volume);
    const Index threads = tbb::this_task_arena::max_concurrency();
    // A band of columns needs the costs of four more, and its paths should stay in the first-level cache.
    const Index widest = std::clamp(kBandBytes / volume.pitch, kFewestColumns, kMostColumns);
    const Index bands = round_up(ceil_div(area.cols, widest), threads);
    const Index cols = std::max(ceil_div(area.cols, bands), kFewestColumns);
    for (Index top = area.row, known = top; top < volume.inner.end_row(); top += kStripRows) {
      const Rect strip = overlap({top, area.col, kStripRows, area.cols}, area);
      const Index end_row = std::min(strip.end_row() + kRowsBelow, area.end_row());
      in_bands(area.col, area.end_col(), cols, [&](Index first, Index end) {
        SUBPIX_DISPATCH(match_columns)(window, between(top, first, strip.end_row(), end), known, end_row);
      });
      known = end_row;
      const Rect inner = overlap(strip, volume.inner);
      in_bands(inner.row, inner.end_row(), ceil_div(kStripRows, 4 * threads), [&](Index first, Index end) {
        SUBPIX_DISPATCH(match_rows)(window, first, end);
      });
    }
  }

  [[nodiscard]] Index room(Size area, int pitch) const override { return Window::room(area, pitch); }

  [[nodiscard]] Index pixels_at_once() const override {
    return Index{tbb::this_task_arena::max_concurrency()} << 16;
  }

 private:
  static constexpr Index kBandBytes = Index{12} << 10;
  static constexpr Index kFewestColumns = 28;
  static constexpr Index kMostColumns = 124;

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
