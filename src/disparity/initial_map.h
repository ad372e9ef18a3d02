// The stages that only a map from another program needs.
#pragma once

#include "disparity/matching.h"

namespace subpix::disparity {

/// Reads a map with a value for each pixel or for each tile, and gives an estimate for each tile.
[[nodiscard]] Estimates read_initial(const ImageSource& map, Size image);

/// Drops initial values that are out of range, and returns the range of the rest.
DisparityRange bound_initial(Estimates& initial, const std::optional<DisparityRange>& range);

/// Drops the lowest initial value, since other programs mark "no match" by one below all others, such as 0 or
/// -1.
void forget_least(Estimates& initial, DisparityRange spanned);

/// Restores the initial value, with a score of 0, where refinement failed, or moved far and the centre
/// objects.
void settle_moves(CameraArray& array, const Estimates& initial, Estimates& estimates);

}  // namespace subpix::disparity
