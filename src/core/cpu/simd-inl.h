// What every SIMD kernel shares. This file is compiled once for each instruction set, hence the toggled
// guard.
#if defined(SUBPIX_CORE_CPU_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUBPIX_CORE_CPU_SIMD_INL_H
#undef SUBPIX_CORE_CPU_SIMD_INL_H
#else
#define SUBPIX_CORE_CPU_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <concepts>

#include "core/buffer.h"

/// The version of a kernel in subpix::HWY_NAMESPACE that suits this CPU. Use it only under `#if HWY_ONCE`.
#define SUBPIX_DISPATCH(kernel)          \
  [] {                                   \
    HWY_EXPORT(kernel);                  \
    return HWY_DYNAMIC_DISPATCH(kernel); \
  }()

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
using TagOf = hn::CappedTag<Real, kMaxLanes * sizeof(float) / sizeof(Real)>;
template <class Real>
using VecOf = hn::Vec<TagOf<Real>>;
template <class Real>
inline constexpr Index kLanesOf = hn::MaxLanes(TagOf<Real>());

using Floats = TagOf<float>;
using Vec = VecOf<float>;
inline constexpr Floats kFloats;
inline constexpr Index kLanes = kLanesOf<float>;

template <class Real>
HWY_INLINE VecOf<Real> load(const Real* from) {
  return hn::LoadU(TagOf<Real>(), from);
}
template <class Real>
HWY_INLINE void store(VecOf<Real> value, Real* to) {
  hn::StoreU(value, TagOf<Real>(), to);
}
template <std::floating_point Real>
HWY_INLINE VecOf<Real> splat(Real value) {
  return hn::Set(TagOf<Real>(), value);
}
HWY_INLINE Vec zero() {
  return hn::Zero(kFloats);
}
HWY_INLINE float total(Vec value) {
  return hn::GetLane(hn::SumOfLanes(kFloats, value));
}

/// Asks early for part of a row, which need not exist. Rows of a piece of a wide plane are too short and too
/// far apart for the processor to foresee.
template <class T>
HWY_INLINE void prefetch(const T* first, Index count) {
  constexpr Index kLine = 64 / sizeof(T);
  for (Index x = 0; x < count; x += kLine) __builtin_prefetch(first + x);
}

/// How many rows ahead to prefetch, in a kernel that spends about 50 ns on each.
inline constexpr Index kRowsAhead = 4;

/// A mask of the first `count` lanes, or of all lanes if there are fewer.
HWY_INLINE hn::Mask<Floats> first_lanes(Index count) {
  return hn::FirstN(kFloats, static_cast<std::size_t>(HWY_MIN(HWY_MAX(count, 0), kLanes)));
}

/// The lanes that are not NaN.
HWY_INLINE hn::Mask<Floats> present(Vec value) {
  return hn::Not(hn::IsNaN(value));
}

}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
