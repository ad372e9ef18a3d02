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

/// Gaussian spots of random strength on a square lattice, with zero mean and unit power. What lies beyond the
/// lattice's Nyquist frequency is 70 dB down. All pixels of a block share one fraction, so one separable
/// filter gives them, several times faster than RandomField's spline would.
class BlurredNoise {
 public:
  static constexpr double kBlur = 1.3;  ///< A spot's standard deviation, in lattice steps.

  /// `spacing` is the lattice's step, in pixels.
  BlurredNoise(std::uint64_t key, Index spacing) : key_(key), spacing_(spacing) {}

  /// Returns the block's values as packed rows. A pixel's value does not depend on the area that holds it.
  [[nodiscard]] std::vector<float> sample(const Block& block) const;

 private:
  std::uint64_t key_;
  Index spacing_;
};

}  // namespace subpix::simulate
