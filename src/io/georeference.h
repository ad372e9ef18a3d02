// Georeferencing: to and from GDAL, and from one grid to another.
#pragma once

#include <ogr_spatialref.h>

#include "io/gdal_support.h"
#include "subpix/io/raster.h"

namespace subpix::io {

/// With its axes in the order of a geotransform's x and y.
[[nodiscard]] OGRSpatialReference from_wkt(const std::string& wkt);

[[nodiscard]] Georeference read_georeference(GDALDataset& dataset);
[[nodiscard]] Frame read_frame(const std::string& name, GDALDataset& dataset);
void write_georeference(GDALDataset& dataset, const Georeference& georeference);

/// The same ground on a grid whose outer corner lies at `corner` and whose cells measure `cell`. Both are in
/// the present grid's pixels, counted from its outer corner.
[[nodiscard]] Georeference regrid(Georeference georeference, Point corner, Offset cell);

}  // namespace subpix::io
