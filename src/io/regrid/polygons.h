// Polygons as a raster.
#pragma once

#include <optional>

#include "subpix/io/regrid.h"

namespace subpix::io {

/// Returns the polygons of a file as bytes that are 1 inside them, or nothing if GDAL finds no vector layer
/// there. The raster lies on `grid` if that is a map in their coordinate system. Otherwise it lies on a finer
/// grid in their own system, where their edges are straight. Throws InputError if none of them is near
/// `grid`.
[[nodiscard]] std::optional<Mask> rasterise_polygons(const std::string& name, const Frame& grid);

}  // namespace subpix::io
