// Converts a map's pixels to metres on the ground. Link subpix::io.
#pragma once

#include <cstdint>
#include <vector>

#include "subpix/io/raster.h"
#include "subpix/velocity.h"

namespace subpix::io {

/// Which way north is. East lies at a right angle to it on the ground.
enum class North : std::uint8_t {
  map,       ///< North is toward rising y, and east is on the side of rising x.
  geodetic,  ///< North is along the meridian.
};

/// Throws InputError, with the reason, unless the frame has a transform that puts it on a map.
void require_map(const Frame& frame);

/// Returns the scale at each window's centre, row by row, on the ellipsoid of the reference's coordinate
/// system. A scale is NaN where the map shows no ground. Throws InputError, with the reason, if there is none
/// to be had.
[[nodiscard]] std::vector<GroundScale> ground_scales(const Frame& reference, const Grid& grid,
                                                     North north = North::map);

}  // namespace subpix::io
