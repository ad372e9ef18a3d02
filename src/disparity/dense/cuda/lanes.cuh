// One pixel in a thread, under the names that cpu/lanes-inl.h gives to a vector of them.
#pragma once

#include <cstdint>

#include "subpix/geometry.h"

#define SUBPIX_LANES cuda
#define SUBPIX_INLINE __device__ __forceinline__
#define SUBPIX_LAMBDA

namespace subpix::dense::cuda {

using Vec = float;
using Indices = int;
inline constexpr Index kLanes = 1;

SUBPIX_INLINE Vec zero() {
  return 0;
}
SUBPIX_INLINE Vec splat(float value) {
  return value;
}
SUBPIX_INLINE Vec lane_numbers() {
  return 0;
}
SUBPIX_INLINE Vec load(const float* from) {
  return *from;
}
SUBPIX_INLINE void store(Vec value, float* to) {
  *to = value;
}
SUBPIX_INLINE Vec choose(bool test, Vec yes, Vec no) {
  return test ? yes : no;
}
SUBPIX_INLINE bool both(bool a, bool b) {
  return a && b;
}
SUBPIX_INLINE Vec absolute(Vec value) {
  return fabsf(value);
}
SUBPIX_INLINE Vec least(Vec a, Vec b) {
  return fminf(a, b);
}
SUBPIX_INLINE Vec most(Vec a, Vec b) {
  return fmaxf(a, b);
}
SUBPIX_INLINE Vec mul_add(Vec a, Vec b, Vec c) {
  return fmaf(a, b, c);
}
SUBPIX_INLINE Vec reciprocal(Vec value) {
  return __fdividef(1, value);
}
SUBPIX_INLINE Vec root(Vec value) {
  return sqrtf(value);
}
SUBPIX_INLINE Vec rounded(Vec value) {
  return rintf(value);
}
SUBPIX_INLINE Vec floored(Vec value) {
  return floorf(value);
}
SUBPIX_INLINE Indices indices(Vec down, Index pitch, Vec across) {
  return static_cast<int>(down) * static_cast<int>(pitch) + static_cast<int>(across);
}
SUBPIX_INLINE Vec gather(const float* origin, Indices place) {
  return origin[place];
}
SUBPIX_INLINE void store_word(Vec low, Vec top, std::uint32_t* to) {
  *to = static_cast<std::uint32_t>(low) | static_cast<std::uint32_t>(top) << 24;
}

}  // namespace subpix::dense::cuda
