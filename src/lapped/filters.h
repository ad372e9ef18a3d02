// Fixed weights for the bins of a tile.
#pragma once

#include "lapped/ops.h"

namespace subpix::lapped {

/// Of a lane of TileSpectrum, or for numbers below 8 of a row too, in radians a pixel.
[[nodiscard]] double frequency(int lane);

/// Bins that a constant reaches. It reaches no other, wherever the window lies.
constexpr bool holds_mean(int k, int lane) {
  return k == 0 && lane % 8 == 0;
}

struct Band {
  double sigma;         ///< Of a Gaussian, in pixels.
  bool mosaic = false;  ///< Also leaves out the corners, where a raw mosaic carries its colour.
  bool keep_mean = false;
};

/// The bins' shares in a correlation, which sum to one.
[[nodiscard]] Weights correlation_weights(Band band);

/// Those weights, turned so that the inverse transform gives whole lags from -7 on.
[[nodiscard]] TileSpectrum surface_filter(Band band);

/// exp(i w . shift)
[[nodiscard]] TileSpectrum phase_ramp(Offset shift);

/// Passes texture, and not the shading that spreads far from an edge.
[[nodiscard]] Weights texture_filter(bool mosaic);

/// A narrow Gaussian on the middle 8 rows of a tile's pixels, which sums to one.
[[nodiscard]] Weights centre_focus();

[[nodiscard]] Demosaic demosaic_filters();

}  // namespace subpix::lapped
