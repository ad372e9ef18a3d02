// Fixed weights for the bins of a tile.
#pragma once

#include "lapped/ops.h"

namespace subpix::lapped {

/// The frequency of a lane of TileSpectrum, in radians a pixel. For numbers below 8 it is that of a row too.
[[nodiscard]] double frequency(int lane);

/// Whether a constant reaches this bin. It reaches no other, wherever the window lies.
constexpr bool holds_mean(int k, int lane) {
  return k == 0 && lane % 8 == 0;
}

inline double bin_power(const TileSpectrum& spectrum, int k, int lane) {
  return std::pow<double>(spectrum.real[k][lane], 2) + std::pow<double>(spectrum.imag[k][lane], 2);
}

/// The frequencies that take part in a correlation.
struct Passband {
  double sigma;  ///< The width of the Gaussian that smooths the surface, in pixels.
  /// Whether to leave out the corners of the spectrum, where a raw mosaic carries its colour.
  bool mosaic = false;
  bool keep_mean = false;
};

/// The bins' shares in a correlation, which sum to one.
[[nodiscard]] Weights correlation_weights(Passband band);

/// The correlation weights, with the phases under which the inverse transform gives whole lags from -7 on.
[[nodiscard]] TileSpectrum surface_filter(Passband band);

/// The factor exp(i w . shift) for each bin.
[[nodiscard]] TileSpectrum phase_ramp(Offset shift);

/// A filter that passes texture, and not the shading that spreads far from an edge.
[[nodiscard]] Weights texture_filter(bool mosaic);

/// A narrow Gaussian on the middle 8 rows of a tile's pixels, which sums to one.
[[nodiscard]] Weights centre_focus();

[[nodiscard]] Demosaic demosaic_filters();

}  // namespace subpix::lapped
