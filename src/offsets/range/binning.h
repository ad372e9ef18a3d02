// Small copies of an image's brightness, for the coarse stages of an automatic search.
#pragma once

#include <vector>

#include "core/watch.h"
#include "offsets/backend.h"

namespace subpix::offsets {

/// Pixel i is centred on (i + 0.5) * factor - 0.5 of the original. NaN marks no-data.
struct Binned {
  Size size;
  std::vector<float> pixels;

  [[nodiscard]] ImageView view() const { return {pixels.data(), size}; }
};

/// Averages the brightness under a tent two bins wide, which leaves little aliasing. Speckle survives this:
/// its modulus is as well correlated at coarse scales as at fine ones, only with fewer grains to count. The
/// factor is a power of two, and at most the image's sides.
[[nodiscard]] Binned binned(const Input& input, Index factor, Watch& watch);

}  // namespace subpix::offsets
