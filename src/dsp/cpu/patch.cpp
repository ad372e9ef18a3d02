#include "dsp/cpu/patch.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/cpu/patch.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using dsp::cpu::Patch;

template <bool kZeroGaps>
HWY_INLINE void copy_rows(const float* from, Index from_pitch, Size size, float pedestal, float* to,
                          Index pitch) {
  const Index last = round_down(size.cols - 1, kLanes);
  const auto tail = first_lanes(size.cols - last);
  const Vec level = splat(pedestal);
  for (Index y = 0; y < size.rows; ++y, from += from_pitch, to += pitch) {
    for (Index x = 0; x <= last; x += kLanes) {
      Vec value = hn::Sub(load(from + x), level);
      if (kZeroGaps) value = hn::IfThenZeroElse(hn::IsNaN(value), value);
      store(x == last ? hn::IfThenElseZero(tail, value) : value, to + x);
    }
  }
}

void copy_patch(const Plane<float>& plane, const Rect& area, float pedestal, Patch::Gaps gaps, Size old,
                Patch& out) {
  const float* from = plane.at(area.row, area.col);
  if (gaps == Patch::Gaps::zero) {
    copy_rows<true>(from, plane.pitch, area.size(), pedestal, out.row(0), out.pitch());
  } else {
    copy_rows<false>(from, plane.pitch, area.size(), pedestal, out.row(0), out.pitch());
  }
  const Index written = round_up(area.cols, kLanes);
  for (Index y = old.cols > written ? 0 : area.rows; y < old.rows; ++y) {
    for (Index x = y < area.rows ? written : 0; x < old.cols; x += kLanes) store(zero(), out.row(y) + x);
  }
}

dsp::cpu::Moments patch_moments(const Patch& patch) {
  const Size size = patch.size();
  Vec sum = zero();
  Vec squares = zero();
  for (Index y = 0; y < size.rows; ++y) {
    // A sum for each row keeps the rounding low and the chains of additions short.
    Vec row_sum = zero();
    Vec row_squares = zero();
    for (Index x = 0; x < size.cols; x += kLanes) {
      const Vec value = load(patch.row(y) + x);
      row_sum = hn::Add(row_sum, value);
      row_squares = hn::MulAdd(value, value, row_squares);
    }
    sum = hn::Add(sum, row_sum);
    squares = hn::Add(squares, row_squares);
  }
  return {total(sum), total(squares)};
}

dsp::cpu::Mean area_mean(const Plane<float>& plane, const Rect& area) {
  const float* row = plane.at(area.row, area.col);
  // Summing about the first sample that is present keeps the mean precise on a pedestal.
  float first = *row;
  for (Index y = 0; y < area.rows && std::isnan(first); ++y) {
    for (Index x = 0; x < area.cols && std::isnan(first); ++x) first = row[y * plane.pitch + x];
  }
  if (std::isnan(first)) return {};
  const Index last = round_down(area.cols - 1, kLanes);
  const auto tail = first_lanes(area.cols - last);
  Vec sum = zero();
  Vec count = zero();
  for (Index y = 0; y < area.rows; ++y, row += plane.pitch) {
    Vec row_sum = zero();
    Vec row_count = zero();
    for (Index x = 0; x <= last; x += kLanes) {
      const Vec value = hn::Sub(load(row + x), splat(first));
      const auto use = x == last ? hn::And(present(value), tail) : present(value);
      row_sum = hn::Add(row_sum, hn::IfThenElseZero(use, value));
      row_count = hn::Add(row_count, hn::IfThenElseZero(use, splat(1.0F)));
    }
    sum = hn::Add(sum, row_sum);
    count = hn::Add(count, row_count);
  }
  const float samples = total(count);
  return {first + total(sum) / std::max(samples, 1.0F), static_cast<Index>(samples)};
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::dsp::cpu {

Patch::Patch(Size capacity) : pitch_(pitch_for(capacity.cols)) {
  data_.reserve((capacity.rows + kSpareRows) * pitch_);
}

void Patch::reshape(Size size) {
  size_ = size;
  pitch_ = pitch_for(size.cols);
  data_.reserve((size.rows + kSpareRows) * pitch_);
  for (Index y = 0; y < size.rows + kSpareRows; ++y)
    std::fill(row(y) + (y < size.rows ? size.cols : 0), row(y + 1), 0.0F);
}

void Patch::assign(const Plane<float>& plane, const Rect& area, float pedestal, Gaps gaps) {
  SUBPIX_DISPATCH(copy_patch)(plane, area, pedestal, gaps, size_, *this);
  size_ = area.size();
}

Moments moments(const Patch& patch) {
  return SUBPIX_DISPATCH(patch_moments)(patch);
}

Mean mean(const Plane<float>& plane, const Rect& area) {
  return SUBPIX_DISPATCH(area_mean)(plane, area);
}

}  // namespace subpix::dsp::cpu
#endif
