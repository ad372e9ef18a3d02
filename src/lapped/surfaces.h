// Correlation surfaces for any number of tiles.
#pragma once

#include "lapped/filters.h"
#include "lapped/scene.h"

namespace subpix::lapped {

struct SurfaceJob {
  std::span<const std::vector<ShotPair>> groups;
  bool luminance;                 ///< Otherwise each colour is correlated alone.
  std::array<double, 3> weights;  ///< Of the colours.
  double fat_zero;
  Band band;
  int radius;
};

/// From centres[shot][tile], which the scene covers, to out[tile][group][down][across].
void find_surfaces(Scene& scene, const SurfaceJob& job, Span<const Point> centres, Span<float> out);

}  // namespace subpix::lapped
