// Random numbers that depend on a key and a counter alone, so that they can be drawn in any order.
#pragma once

#include <cstdint>
#include <numbers>

#include "subpix/geometry.h"

namespace subpix::simulate {

/// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
constexpr std::uint64_t hash(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

constexpr std::uint64_t hash(std::uint64_t key, Index counter) {
  return hash(key + static_cast<std::uint64_t>(counter) * 0x9e3779b97f4a7c15U);
}

/// Returns a nearly Gaussian number, with unit variance and no tail beyond 3.5. It is the sum of four 16-bit
/// parts, and costs a tenth of a true Gaussian.
constexpr float near_gaussian(std::uint64_t bits) {
  constexpr std::uint64_t kEveryOther = 0x0000ffff0000ffffU;
  const std::uint64_t pairs = (bits & kEveryOther) + ((bits >> 16U) & kEveryOther);
  const auto sum = static_cast<std::int32_t>((pairs + (pairs >> 32U)) & 0xffffffffU);
  return static_cast<float>(sum - 2 * 0xffff) * (std::numbers::sqrt3_v<float> / 0x10000);
}

}  // namespace subpix::simulate
