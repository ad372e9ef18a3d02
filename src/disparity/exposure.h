// How the cameras of an array differ in gain and black level.
#pragma once

#include "disparity/matching.h"

namespace subpix::disparity {

/// Returns, for each camera and colour, what brings its values to those of camera `reference`. It is fitted
/// to a sample of matched tiles. All cameras must have the same colours.
[[nodiscard]] std::vector<Exposure> match_exposures(CameraArray& array, const Estimates& estimates,
                                                    int reference);

}  // namespace subpix::disparity
