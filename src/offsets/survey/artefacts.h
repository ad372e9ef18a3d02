// What a sensor or earlier processing has left in the pixels of a patch.
#pragma once

#include <span>

#include "offsets/survey/patches.h"

namespace subpix::offsets::survey {

/// The shares of a patch's finest detail that lie in spikes, and in those that both images have in one place.
struct Spikes {
  float all = 0;
  float fixed = 0;
};

[[nodiscard]] Spikes spikes_of(const Patch& patch);

/// The side of the blocks of equal pixels in an image that was enlarged by repeating them, or else 1.
[[nodiscard]] int enlargement(std::span<const Patch> patches);

/// Whether a patch looks like the modulus or the power of single-look speckle: neighbouring pixels are nearly
/// independent, and the brightness is skewed. Detection doubles the band of such an image, so most of its
/// spectrum is aliased, and no fall toward the sampling limit shows it.
[[nodiscard]] bool is_detected_speckle(const Pixels& image);

}  // namespace subpix::offsets::survey
