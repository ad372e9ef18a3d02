// The stages that find each tile's disparity. Maps are row by row, with NaN for no match.
#pragma once

#include "disparity/camera_array.h"

namespace subpix::disparity {

using Estimates = std::vector<Estimate>;

inline constexpr Estimate kNoMatch{kNan, 0, 0, 0};

/// The number of trials, one step apart, from the range's start to its end or just past it.
[[nodiscard]] Index trials_of(DisparityRange range, double step);

/// These find each tile's disparity to a whole step, and then to a fraction of one. Each counts as much work
/// as there are rows of tiles.
[[nodiscard]] Estimates sweep(CameraArray& array, DisparityRange range, Watch& watch);
void refine(CameraArray& array, DisparityRange range, Estimates& estimates, Watch& watch);

/// Reads a map with a value for each pixel or for each tile, and gives an estimate for each tile.
[[nodiscard]] Estimates read_initial(const ImageSource& map, Size image);

/// Chance gives a good score to a tile now and then, but seldom the same disparity to many neighbours. This
/// drops the patches of like disparity whose tiles do not add up to enough evidence.
void drop_unsupported(Estimates& estimates, Size tiles, double step);

/// At a depth edge a tile follows whichever side has more contrast. This gives it a neighbour's disparity, if
/// the few pixels at its centre clearly prefer that.
void settle_edges(CameraArray& array, Estimates& estimates);

/// Restores the initial value, with a score of 0, where refinement failed, or moved far and the centre
/// objects.
void settle_moves(CameraArray& array, const Estimates& initial, Estimates& estimates);

}  // namespace subpix::disparity
