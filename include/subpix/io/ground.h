// Converts an image's pixels to metres on the ground. Link subpix::io.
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

/// Throws InputError, with the reason, unless a pair's offsets can be turned into velocities. The reference
/// needs a place. The secondary needs one too if the reference is on a map, and is otherwise taken to be in
/// the reference's geometry.
void require_ground(const Frame& reference, const Frame& secondary);

/// Returns the north that ground_scales() uses when it is asked for `wanted`. An image that control points or
/// lookup rasters put on the Earth has no map, so its north is true.
[[nodiscard]] North north_of(const Frame& reference, North wanted);

/// Returns the scale at each window's centre, row by row, on the ellipsoid of the reference's coordinate
/// system. It comes from the map, from a smooth fit to the control points, or from the lookup rasters across
/// the window. A scale is NaN where the image shows no ground, and in layover. Throws InputError, with the
/// reason, if there is none to be had.
[[nodiscard]] std::vector<GroundScale> ground_scales(const Frame& reference, const Grid& grid,
                                                     North north = North::map);

}  // namespace subpix::io
