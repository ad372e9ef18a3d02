// What can be made of an array once its disparities are known. Each function counts as much work as there are
// rows of tiles.
#pragma once

#include "disparity/matching.h"

namespace subpix::disparity {

/// Writes the views merged into one image. If no tile has a match, they are aligned at the disparity
/// `fallback`.
void write_fused(CameraArray& array, const Estimates& estimates, double fallback,
                 std::span<ImageSink* const> sinks, Watch& watch);

/// Writes each baseline's correlation surfaces at the tiles' disparities.
void write_surfaces(CameraArray& array, const Estimates& estimates, int radius,
                    std::span<ImageSink* const> sinks, Watch& watch);

}  // namespace subpix::disparity
