// What every SIMD kernel shares. Compiled once for each instruction set, hence the toggled guard.
#if defined(SUBPIX_CORE_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUBPIX_CORE_SIMD_INL_H
#undef SUBPIX_CORE_SIMD_INL_H
#else
#define SUBPIX_CORE_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include "core/buffer.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kMaxLanes>;
using Vec = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr Index kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vec load(const float* from) {
  return hn::LoadU(kFloats, from);
}
HWY_INLINE void store(Vec value, float* to) {
  hn::StoreU(value, kFloats, to);
}
HWY_INLINE Vec splat(float value) {
  return hn::Set(kFloats, value);
}
HWY_INLINE Vec zero() {
  return hn::Zero(kFloats);
}
HWY_INLINE float total(Vec value) {
  return hn::GetLane(hn::SumOfLanes(kFloats, value));
}

/// The first `count` lanes, or all of them.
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
