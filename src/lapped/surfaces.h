// Correlation surfaces for any number of tiles.
#pragma once

#include "lapped/filters.h"
#include "lapped/loaded_shots.h"

namespace subpix::lapped {

struct SurfaceSettings {
  std::span<const std::vector<ShotPair>> groups;
  bool luminance;  ///< Whether to correlate the luminance. Otherwise each colour is correlated alone.
  std::array<double, 3> weights;  ///< The weight of each colour.
  double fat_zero;
  Passband band;
  int radius;
};

/// Correlates the tiles at centres[shot][tile], which `loaded` must cover, into
/// out[tile][group][down][across].
void find_surfaces(LoadedShots& loaded, const SurfaceSettings& settings, Span<const Point> centres,
                   Span<float> out);

}  // namespace subpix::lapped
