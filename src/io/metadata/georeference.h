// Georeferencing: to and from GDAL, and from one grid to another.
#pragma once

#include <array>

#include "io/gdal_support.h"
#include "subpix/io/raster.h"

class OGRSpatialReference;

namespace subpix::io {

using Transform = std::array<double, 6>;  ///< GDAL's geotransform.

/// Returns the map's x and y at a place that is counted from the outer corner of the first pixel.
[[nodiscard]] std::array<double, 2> map_position(const Transform& t, double row, double col);

/// Returns the coordinate system, with its axes in the order of a geotransform's x and y.
[[nodiscard]] OGRSpatialReference from_wkt(const std::string& wkt);

/// Returns an empty string if there is no system.
[[nodiscard]] std::string to_wkt(const OGRSpatialReference* system);
[[nodiscard]] bool is_same(const OGRSpatialReference& a, const OGRSpatialReference& b);
[[nodiscard]] bool share_datum(const OGRSpatialReference& a, const OGRSpatialReference& b);
/// Returns the name of a coordinate system, for a message.
[[nodiscard]] std::string title_of(const std::string& wkt);
/// Returns such as "15 by -15".
[[nodiscard]] std::string describe_pixel(const Transform& t);

/// Converts a displacement on the map to the pixels of `t`.
[[nodiscard]] Offset to_pixels(const Transform& t, double x, double y);

/// Does the work of shift_between() for two frames that are both on a map.
[[nodiscard]] std::optional<Offset> map_shift(const Frame& reference, const Frame& secondary);

[[nodiscard]] Georeference read_georeference(GDALDataset& dataset);
[[nodiscard]] Frame read_frame(const std::string& name, GDALDataset& dataset);
void write_georeference(GDALDataset& dataset, const Georeference& georeference);

/// Whether `found`, read from a file of this size, has the transform or the control points of `wanted`.
[[nodiscard]] bool keeps_place(const Georeference& found, const Georeference& wanted, Size size);

/// Gives a grid as control points at its corners, for formats that cannot hold its transform or projection.
/// read_georeference() gives the grid back.
void write_as_control_points(GDALDataset& dataset, const Georeference& georeference);

}  // namespace subpix::io
