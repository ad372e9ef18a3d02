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

/// Whether `found`, read from a file of this size, has the transform or the control points of `wanted`.
[[nodiscard]] bool keeps_place(const Georeference& found, const Georeference& wanted, Size size);

/// Gives a grid as control points at its corners, for formats that cannot hold its transform or projection.
/// read_georeference() gives the grid back.
void write_as_control_points(GDALDataset& dataset, const Georeference& georeference);

}  // namespace subpix::io
