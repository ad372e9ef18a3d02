#include <algorithm>

#include "stitch/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stitch/cpu/overlap_sums.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using Sums = stitch::OverlapSums<double>;

/// Adds one vector's width of columns to the sums. In the last vector of a row, lanes beyond `cols` count as
/// zero.
template <bool kLast, class Real>
HWY_INLINE void add_columns(const Real* first, const Real* second, Index pitch, Index rows, Index cols,
                            bool top, VecOf<Real> (&sum)[Sums::terms]) {
  const auto inside = hn::FirstN(TagOf<Real>(), static_cast<std::size_t>(kLast ? cols : 0));
  const auto paired = hn::FirstN(TagOf<Real>(), static_cast<std::size_t>(kLast ? cols - 1 : 0));
  const auto own = [&](const Real* at)
                       HWY_ATTR { return kLast ? hn::IfThenElseZero(inside, load(at)) : load(at); };
  const auto step = [&](const Real* at, VecOf<Real> value) HWY_ATTR {
    const auto difference = hn::Sub(load(at + 1), value);
    return kLast ? hn::IfThenElseZero(paired, difference) : difference;
  };
  const auto add_square = [&](Sums::Term term, VecOf<Real> value)
                              HWY_ATTR { sum[term] = hn::MulAdd(value, value, sum[term]); };

  auto a_above = own(top ? first : first - pitch);
  auto b_above = own(top ? second : second - pitch);
  for (Index y = 0; y < rows; ++y, first += pitch, second += pitch) {
    const auto a = own(first);
    const auto b = own(second);
    const auto product = hn::Mul(a, b);
    sum[Sums::a] = hn::Add(sum[Sums::a], a);
    sum[Sums::b] = hn::Add(sum[Sums::b], b);
    sum[Sums::ab] = hn::Add(sum[Sums::ab], product);
    add_square(Sums::aa, a);
    add_square(Sums::bb, b);
    add_square(Sums::aabb, product);
    add_square(Sums::a_down, hn::Sub(a, a_above));
    add_square(Sums::b_down, hn::Sub(b, b_above));
    add_square(Sums::a_across, step(first, a));
    add_square(Sums::b_across, step(second, b));
    a_above = a;
    b_above = b;
  }
}

template <class Real>
Sums sum_overlap(const Real* first, const Real* second, Index pitch, Size size) {
  // A band is short enough for the prefetcher to follow, and for rounding to stay low.
  constexpr Index kBandRows = 8;
  Sums all{};
  for (Index y = 0; y < size.rows; y += kBandRows, first += kBandRows * pitch, second += kBandRows * pitch) {
    const Index rows = std::min(kBandRows, size.rows - y);
    VecOf<Real> sum[Sums::terms];
    for (auto& term : sum) term = hn::Zero(TagOf<Real>());
    Index x = 0;
    for (; x + kLanesOf<Real> < size.cols; x += kLanesOf<Real>)
      add_columns<false>(first + x, second + x, pitch, rows, 0, y == 0, sum);
    add_columns<true>(first + x, second + x, pitch, rows, size.cols - x, y == 0, sum);
    for (int term = 0; term < Sums::terms; ++term)
      all.sum[term] += hn::GetLane(hn::SumOfLanes(TagOf<Real>(), sum[term]));
  }
  return all;
}

// Highway exports no templates.
constexpr auto& sum_floats = sum_overlap<float>;
constexpr auto& sum_doubles = sum_overlap<double>;

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

namespace stitch::cpu {

OverlapSums<double> overlap_sums(const float* first, const float* second, Index pitch, Size size) {
  return SUBPIX_DISPATCH(sum_floats)(first, second, pitch, size);
}
OverlapSums<double> overlap_sums(const double* first, const double* second, Index pitch, Size size) {
  return SUBPIX_DISPATCH(sum_doubles)(first, second, pitch, size);
}

}  // namespace stitch::cpu
}  // namespace subpix
#endif
