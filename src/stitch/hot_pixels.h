// Pixels that the sensor lights, alone or in small clusters, in some exposures or in all.
#pragma once

#include <span>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::stitch {

/// A few joined pixels that stand above all of those around them. Optics spread even a point, so a bead's
/// edge is seldom as abrupt.
struct Spike {
  std::vector<Index> pixels;  ///< Their indices in the packed tile, with the least one first.
  /// What the spike adds to the sum of the band-passed tile's squares, counted in pixels of noise.
  double energy = 0;
  bool abrupt = false;  ///< Whether its shape alone shows it to be hot.
};

/// Returns a packed tile's spikes, and flattens them as it goes. `noise` is the usual difference between
/// neighbouring pixels.
[[nodiscard]] std::vector<Spike> take_spikes(std::span<float> pixels, Size size, float noise);

struct HotPixels {
  bool harmful = false;  ///< Whether they outweigh enough of the fine detail to mislead a match.
  /// The sorted indices of the pixels that spike in several tiles. They are hot whatever their shape.
  std::vector<Index> known;
};

/// Judges the spikes of some tiles of one size.
[[nodiscard]] HotPixels find_hot_pixels(std::span<const std::vector<Spike>> tiles, Size size);

/// Gives the `known` pixels that are lit, and every abrupt spike, the median of the pixels around them.
void replace_hot_pixels(std::span<float> pixels, Size size, float noise, std::span<const Index> known);

}  // namespace subpix::stitch
