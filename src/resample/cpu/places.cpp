// Finds where output pixels lie in the secondary. These are plain loops, which the compiler vectorises for
// each instruction set.
#include "resample/cpu/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/cpu/places.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using resample::cpu::Placing;

template <class Real, class Number>
void place_all(const Placing<Real, Number>& placing) {
  const auto [axis, first, stride, offsets, count, out] = placing;
  for (int k = 0; k < static_cast<int>(count); ++k) {
    const Place<Real> at = axis.template source<Real>(first + k * stride, offsets[k]);
    out.pixel[k] = at.pixel;
    out.t[k] = at.t;
  }
}

constexpr auto& float_by_float = place_all<float, float>;
constexpr auto& float_by_double = place_all<float, double>;
constexpr auto& double_by_double = place_all<double, double>;

void widen_bounds(resample::cpu::Bounds& bounds, const int* rows, const int* cols, Index count) {
  // An invalid pixel becomes -1, which as unsigned is the largest.
  auto top = static_cast<unsigned>(bounds.top);
  auto left = static_cast<unsigned>(bounds.left);
  int bottom = bounds.bottom;
  int right = bounds.right;
  for (Index k = 0; k < count; ++k) {
    const int invalid = (rows[k] | cols[k]) >> 31;
    top = lesser(top, static_cast<unsigned>(rows[k] | invalid));
    left = lesser(left, static_cast<unsigned>(cols[k] | invalid));
    bottom = greater(bottom, rows[k] | invalid);
    right = greater(right, cols[k] | invalid);
  }
  bounds = {static_cast<int>(top), static_cast<int>(left), bottom, right};
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::resample::cpu {

template <>
void place_row(const Placing<float, float>& placing) {
  SUBPIX_DISPATCH(float_by_float)(placing);
}
template <>
void place_row(const Placing<float, double>& placing) {
  SUBPIX_DISPATCH(float_by_double)(placing);
}
template <>
void place_row(const Placing<double, double>& placing) {
  SUBPIX_DISPATCH(double_by_double)(placing);
}

void widen(Bounds& bounds, const int* rows, const int* cols, Index count) {
  SUBPIX_DISPATCH(widen_bounds)(bounds, rows, cols, count);
}

}  // namespace subpix::resample::cpu
#endif
