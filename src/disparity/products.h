// What can be made of an array once its disparities are known. Each counts as much work as there are rows of
// tiles.
#pragma once

#include "disparity/matching.h"

namespace subpix::lapped {

/// A row of tiles with no match at all is aligned at `fallback`.
void write_fused(Array& array, const Estimates& estimates, double fallback, std::span<ImageSink* const> sinks,
                 Watch& watch);

void write_surfaces(Array& array, const Estimates& estimates, int radius, std::span<ImageSink* const> sinks,
                    Watch& watch);

}  // namespace subpix::lapped
