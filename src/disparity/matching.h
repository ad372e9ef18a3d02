// The stages that find each tile's disparity. Maps are row by row, with NaN for no match.
#pragma once

#include "disparity/camera_array.h"
#include "disparity/dense/picture.h"

namespace subpix::disparity {

using Estimates = std::vector<Estimate>;

inline constexpr Estimate kNoMatch{kNan, 0, 0, 0};

/// A measured value has at least this confidence, which tells it from one that was filled in or kept.
inline constexpr float kLeastConfidence = 0.01F;

/// The plane that a map of pixels gives a tile.
struct Seed {
  Estimate estimate = kNoMatch;
  bool whole = false;  ///< Whether nearly all of the tile lies on that plane.
};

/// Fits each tile's seed to the pixels that are like those at its centre. `unit` is the map's value for a
/// disparity of 1.
[[nodiscard]] std::vector<Seed> seed_tiles(const dense::Picture& map, std::span<const Point> centres,
                                           double unit);

/// Finds each tile's disparity to a whole step, by correlating all pairs of cameras at each. Many cameras
/// then average away noise in which no single pixel could be matched.
[[nodiscard]] Estimates sweep(CameraArray& array, DisparityRange range);

/// Refines each estimate by at most `rounds` steps, the last of which gives its score. Any `watch` is
/// advanced by the rows of tiles.
void refine(CameraArray& array, DisparityRange range, int rounds, Estimates& estimates, Watch* watch);

/// A tile follows whichever surface in it has more contrast. This restores the seed's disparity, unless the
/// tile has one surface and stayed on it.
void settle_seeds(std::span<const Seed> seeds, double step, Estimates& estimates);

/// Chance gives a good score to a tile now and then, but seldom the same disparity to many neighbours. This
/// drops the patches of like disparity whose tiles do not add up to enough evidence.
void drop_unsupported(Estimates& estimates, Size tiles, double step);

}  // namespace subpix::disparity
