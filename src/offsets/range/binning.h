// Small copies of an image's brightness, for the coarse stages of an automatic search.
#pragma once

#include "core/watch.h"
#include "offsets/backend.h"

namespace subpix::offsets {

/// The weight of pixel k of a bin, along one axis, counted from factor / 2 pixels before the bin. The weights
/// of its tent_taps() pixels sum to 1.
constexpr float tent_weight(int k, int factor) {
  if (factor == 1) return 1;
  return (static_cast<float>(lesser(k, 2 * factor - 1 - k)) + 0.5F) / static_cast<float>(factor * factor);
}

constexpr int tent_taps(int factor) {
  return factor == 1 ? 1 : 2 * factor;
}

/// A bin's value, from the weighted sum of the pixels that it has and the sum of their weights.
constexpr float bin_value(float sum, float share) {
  return share > 0.5F ? sum / share : kNan;
}

/// Averages the brightness under a tent two bins wide, which leaves little aliasing. Speckle survives this:
/// its modulus is as well correlated at coarse scales as at fine ones, only with fewer grains to count. The
/// factor is a power of two, and at most the image's sides.
[[nodiscard]] Binned binned(const Input& input, Index factor, Watch& watch);

}  // namespace subpix::offsets
