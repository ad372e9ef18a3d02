// A window's correlation surface, from its cells.
#include <algorithm>

#include "offsets/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "offsets/cpu/surface.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

HWY_INLINE void store_sum(bool first, Vec value, float* to) {
  store(first ? value : hn::Add(value, load(to)), to);
}

void join_lags(const offsets::WindowCells& cells, const offsets::CellLevels& window, Index lags, float* out) {
  // Lags summed at a time: their three sums stay in the first-level cache while the cells pass.
  constexpr Index kChunk = 1024;
  HWY_ALIGN float cross[kChunk];
  HWY_ALIGN float sums[kChunk];
  HWY_ALIGN float squares[kChunk];
  const offsets::CellStore& held = cells.store;

  for (Index first = 0; first < lags; first += kChunk) {
    const Index count = std::min(kChunk, lags - first);
    for (int k = 0; k < cells.rows * cells.cols; ++k) {
      const int index = held.index(cells.row + k / cells.cols, cells.col + k % cells.cols);
      const offsets::CellLevels& cell = held.levels[index];
      const Vec gap = splat(cell.chip_level - window.chip_level);
      const Vec lift = hn::Mul(gap, splat(cell.pixels));
      const Vec pattern_gap = splat(cell.pattern_mean - window.pattern_mean);
      const float* own_cross = held.cross(index) + first;
      const float* own_sums = held.sums(index) + first;
      const float* own_squares = held.squares(index) + first;
      for (Index x = 0; x < count; x += kLanes) {
        const Vec own = load(own_sums + x);
        const Vec sum = hn::Add(own, lift);
        const Vec product = hn::MulAdd(pattern_gap, sum, load(own_cross + x));
        const Vec square = hn::MulAdd(gap, hn::Add(own, sum), load(own_squares + x));
        store_sum(k == 0, product, cross + x);
        store_sum(k == 0, sum, sums + x);
        store_sum(k == 0, square, squares + x);
      }
    }
    const Vec per_pixel = splat(1 / window.pixels);
    const Vec pattern_root = splat(std::sqrt(window.pattern_squares));
    for (Index x = 0; x < count; x += kLanes) {
      const Vec sum = load(sums + x);
      const Vec square = load(squares + x);
      const Vec spread = hn::NegMulAdd(sum, hn::Mul(sum, per_pixel), square);
      const auto textured = hn::Gt(spread, hn::Mul(splat(offsets::kFlatShare), hn::Abs(square)));
      const Vec value = hn::Div(load(cross + x), hn::Mul(hn::Sqrt(spread), pattern_root));
      store(hn::IfThenElseZero(textured, value), out + first + x);
    }
  }
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

void offsets::cpu::join_surface(const WindowCells& cells, const CellLevels& levels, Index lags, float* out) {
  SUBPIX_DISPATCH(join_lags)(cells, levels, lags, out);
}

}  // namespace subpix
#endif
