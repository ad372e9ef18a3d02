// A Gaussian random field on the whole plane, of which any part can be computed alone.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "subpix/simulate.h"

namespace subpix::simulate {

/// The field is a quintic B-spline with knots half a pixel apart. Its coefficients are white noise, hashed
/// from each pixel's position, through a separable low-pass filter. What lies beyond the Nyquist frequency,
/// and so could bias a measured offset, is 70 dB down.
class RandomField {
 public:
  /// With a filter this many pixels long, the spectrum falls off within 0.03 cycles of its edge.
  static constexpr Index kTaps = 48;
  using Taps = std::array<float, kTaps>;

  /// Fields of one seed correlate by `coherence` with the one for which it is 1.
  RandomField(Pattern pattern, std::uint64_t seed, double coherence);

  /// Writes one float for each point, or two for speckle. Time and memory follow the points' bounding box.
  void sample(std::span<const Point> points, float* out) const;

 private:
  void fill_noise(Pixel first, Index count, float* out) const;

  Index channels_;
  std::array<Taps, 2> filter_;  ///< The taps for knots that lie on pixels, and for those between.
  std::uint64_t shared_key_;
  std::uint64_t own_key_;
  float shared_weight_;
  float own_weight_;
};

}  // namespace subpix::simulate
