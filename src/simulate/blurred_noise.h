// A smooth random field on the whole plane, for views that are pure translations.
#pragma once

#include <cstdint>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::simulate {

/// A block of an image whose pixel (0, 0) lies at `origin` on the plane.
struct Block {
  Point origin;
  Rect area;
};

inline constexpr double kSpotBlur = 1.3;  ///< A spot's standard deviation, in lattice steps.

/// Returns a block, as packed rows, of Gaussian spots of random strength on a square lattice whose step is
/// `spacing` pixels. They have zero mean and unit power, and what lies beyond the lattice's Nyquist frequency
/// is 70 dB down. A pixel's value does not depend on the area that holds it. All pixels of a block share one
/// fraction, so one separable filter gives them, several times faster than RandomField's spline would.
[[nodiscard]] std::vector<float> blurred_noise(std::uint64_t key, Index spacing, const Block& block);

}  // namespace subpix::simulate
