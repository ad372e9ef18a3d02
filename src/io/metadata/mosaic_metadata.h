// What a mosaic's files say about it: OME-XML 2016-06, and OME-NGFF 0.4 on Zarr 2.
#pragma once

#include <limits>
#include <span>
#include <string>

#include "subpix/io/mosaic_file.h"

namespace subpix::io {

[[nodiscard]] std::string ome_xml(const MosaicHeader& header, const MosaicShape& shape);

/// Returns the scale, offset and unit of a plane's samples, as GDAL reads them from a TIFF tag. The text is
/// empty if the plane has none.
[[nodiscard]] std::string gdal_metadata(const MosaicHeader& header, const MosaicShape& shape, Index plane);

/// The values that a viewer should first show as black and white. The range is empty at first.
struct DisplayWindow {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
};

/// Returns the group's .zattrs, given a window for each channel.
[[nodiscard]] std::string zarr_attributes(const MosaicHeader& header, const MosaicShape& shape,
                                          std::span<const DisplayWindow> windows);

/// Returns a level's .zarray.
[[nodiscard]] std::string zarr_array(const MosaicHeader& header, const MosaicShape& shape, Index level);

}  // namespace subpix::io
