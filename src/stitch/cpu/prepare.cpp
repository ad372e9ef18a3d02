// Rows stream through two small rings, so that nothing but the tile and the result leaves the first cache.
#include <algorithm>

#include "stitch/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stitch/cpu/prepare.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using namespace stitch;

Reflection reflection(Index at, Index first, Index end) {
  return {static_cast<int>(at), static_cast<int>(first), static_cast<int>(end)};
}

/// Reads columns `begin` to `end` of a row of the frame. The compiler vectorises these plain loops.
template <class Real>
struct RowReader {
  const TileView& tile;
  const Rect& frame;
  Treatment treatment;
  Index row;
  Index begin;
  Index end;
  Real* out;

  template <class T>
  void operator()(T /*type*/) const {
    if constexpr (!kIsComplex<T>) {
      const Index left = std::max(begin, frame.col);
      const Index count = std::min(end, frame.end_col()) - left;
      const T* HWY_RESTRICT in = tile.row<T>(row);
      const float* HWY_RESTRICT pattern =
          tile.pattern != nullptr ? tile.pattern + row * tile.size.cols : nullptr;
      Real* HWY_RESTRICT to = out + (left - begin);
      const Real level = pivot<T, Real>(tile);
      const auto missing = static_cast<Real>(tile.no_data);
      // A strip's rows lie too far apart for the hardware to foresee.
      const char* ahead =
          tile.data + std::min(row + 4, tile.size.rows - 1) * tile.row_bytes + left * Index{sizeof(T)};
      for (Index byte = 0; byte < count * Index{sizeof(T)}; byte += 64) __builtin_prefetch(ahead + byte);
      for (Index x = 0; x < count; ++x) to[x] = decode(in[left + x], missing);
      for (Index x = 0; x < count; ++x) to[x] -= level;
      if (pattern != nullptr) {
        for (Index x = 0; x < count; ++x) to[x] -= pattern[left + x];
      }
      const auto value = [&](int col) {
        if (col >= left && col < left + count) return to[col - left];
        return decode(in[col], missing) - level - (pattern != nullptr ? pattern[col] : 0);
      };
      const auto extend = [&](Index x) {
        const Reflection at = reflection(x, frame.col, frame.end_col());
        to[x - left] =
            treatment == Treatment::raw ? value(at.mirrored) : 2 * value(at.edge) - value(at.mirrored);
      };
      for (Index x = begin; x < left; ++x) extend(x);
      for (Index x = left + count; x < end; ++x) extend(x);
    }
  }
};

template <class Real>
HWY_INLINE VecOf<Real> blur(const Real* a, const Real* b, const Real* c, const Real* d, const Real* e) {
  const auto middle =
      hn::MulAdd(splat<Real>(0.25), hn::Add(load(b), load(d)), hn::Mul(splat<Real>(0.375), load(c)));
  return hn::MulAdd(splat<Real>(0.0625), hn::Add(load(a), load(e)), middle);
}

/// Puts zero in place of NaN, and beyond the first `count` lanes.
template <class Real>
HWY_INLINE VecOf<Real> cleaned(VecOf<Real> value, Index count) {
  const auto inside = hn::FirstN(TagOf<Real>(), static_cast<std::size_t>(std::min(count, kLanesOf<Real>)));
  return hn::IfThenElseZero(hn::AndNot(hn::IsNaN(value), inside), value);
}

/// Writes the middle row of `rows` less the mean of the box about each pixel.
template <class Real>
HWY_INLINE void high_pass(const Real* const (&rows)[kBoxSide], Index cols, Real* sums, Real* out) {
  for (Index x = 0; x < cols + 2 * kBoxReach; x += kLanesOf<Real>) {
    auto sum = load(rows[0] + x);
#pragma GCC unroll 6
    for (int k = 1; k < kBoxSide; k += 2)
      sum = hn::Add(sum, hn::Add(load(rows[k] + x), load(rows[k + 1] + x)));
    store(sum, sums + x);
  }
  for (Index x = 0; x < cols; x += kLanesOf<Real>) {
    auto sum = load(sums + x);
#pragma GCC unroll 6
    for (int k = 1; k < kBoxSide; k += 2)
      sum = hn::Add(sum, hn::Add(load(sums + x + k), load(sums + x + k + 1)));
    const auto value = load(rows[kBoxReach] + x + kBoxReach);
    const auto detail = hn::NegMulAdd(sum, splat(Real{1} / (kBoxSide * kBoxSide)), value);
    const auto flat = hn::Le(hn::Abs(detail), hn::Mul(splat<Real>(kFlatShare), hn::Abs(value)));
    store(hn::IfThenZeroElse(flat, detail), out + x);
  }
}

template <class Real>
void prepare_crop(const TileView& tile, const Crop& crop, Treatment treatment, Real* out, Index pitch,
                  Buffer<Real>& scratch) {
  constexpr int kRawRing = 16;
  constexpr int kBlurRing = 8;
  const Rect& area = crop.area;
  if (treatment == Treatment::raw) {
    for (Index y = 0; y < area.rows; ++y, out += pitch) {
      with_sample_type(
          tile.type, RowReader<Real>{tile, crop.frame, treatment,
                                     reflection(area.row + y, crop.frame.row, crop.frame.end_row()).mirrored,
                                     area.col, area.end_col(), out});
      for (Index x = 0; x < area.cols; x += kLanesOf<Real>)
        store(cleaned<Real>(load(out + x), area.cols - x), out + x);
    }
    return;
  }

  const Index width = round_up(area.cols + 2 * kFilterReach, kMaxLanes) + 2 * kMaxLanes;
  Real* const sums = scratch.reserve((2 + kRawRing + kBlurRing) * width);
  Real* const detail = sums + width;
  const auto raw = [&](Index y) { return detail + (1 + y % kRawRing) * width; };
  const auto blurred = [&](Index y) { return detail + (1 + kRawRing + y % kBlurRing) * width; };
  for (Index y = 0; y < area.rows + 2 * kFilterReach; ++y) {
    const auto read = [&](Index row, Real* to) HWY_ATTR {
      with_sample_type(tile.type, RowReader<Real>{tile, crop.frame, treatment, row, area.col - kFilterReach,
                                                  area.end_col() + kFilterReach, to});
    };
    const Reflection row = reflection(area.row - kFilterReach + y, crop.frame.row, crop.frame.end_row());
    read(row.mirrored, raw(y));
    if (row.edge != row.mirrored) {
      read(row.edge, sums);
      for (Index x = 0; x < area.cols + 2 * kFilterReach; ++x) raw(y)[x] = 2 * sums[x] - raw(y)[x];
    }
    if (y < 2 * kBoxReach) continue;
    const Real* rows[kBoxSide];
    for (int k = 0; k < kBoxSide; ++k) rows[k] = raw(y - 2 * kBoxReach + k);
    high_pass(rows, area.cols + 2 * kBlurReach, sums, detail);
    Real* const newest = blurred(y);
    for (Index x = 0; x < area.cols; x += kLanesOf<Real>)
      store(blur(detail + x, detail + x + 1, detail + x + 2, detail + x + 3, detail + x + 4), newest + x);
    if (y < 2 * kFilterReach) continue;

    const Real* const above[] = {blurred(y - 4), blurred(y - 3), blurred(y - 2), blurred(y - 1)};
    for (Index x = 0; x < area.cols; x += kLanesOf<Real>) {
      auto value = cleaned<Real>(blur(above[0] + x, above[1] + x, above[2] + x, above[3] + x, newest + x),
                                 area.cols - x);
      if (treatment == Treatment::compressed) value = hn::CopySignToAbs(hn::Sqrt(hn::Abs(value)), value);
      store(value, out + x);
    }
    out += pitch;
  }
}

// Highway exports no templates.
constexpr auto& prepare_floats = prepare_crop<float>;
constexpr auto& prepare_doubles = prepare_crop<double>;

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

namespace stitch::cpu {

void prepare(const TileView& tile, const Crop& crop, Treatment treatment, float* out, Index pitch,
             Buffer<float>& scratch) {
  SUBPIX_DISPATCH(prepare_floats)(tile, crop, treatment, out, pitch, scratch);
}
void prepare(const TileView& tile, const Crop& crop, Treatment treatment, double* out, Index pitch,
             Buffer<double>& scratch) {
  SUBPIX_DISPATCH(prepare_doubles)(tile, crop, treatment, out, pitch, scratch);
}

}  // namespace stitch::cpu
}  // namespace subpix
#endif
