// Constants and comparisons for code that runs on the host and on the device.
#pragma once

#include <limits>

#include "subpix/host_device.h"

// Unrolls a loop of fixed length on the host too, so that the loop around it can be vectorised.
#ifdef __CUDACC__
#define SUBPIX_FLAT SUBPIX_UNROLL
#else
#define SUBPIX_FLAT _Pragma("GCC unroll 64")
#endif

namespace subpix {

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kTwoPi = 6.28318530717958648F;

/// std::min and its kin take references, which device code cannot bind to a host constant.
template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
constexpr T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

}  // namespace subpix
