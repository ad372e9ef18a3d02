// The size of an image's pixels, as TIFF's resolution tags can hold it.
#pragma once

#include "io/gdal_support.h"
#include "subpix/io/raster.h"

namespace subpix::io {

/// Returns the items of the resolution tags for the image as it is displayed, or none if the file states no
/// pixel size. One that ImageJ's description or OME-XML gives becomes pixels per centimetre.
[[nodiscard]] Metadata read_resolution(GDALDataset& dataset, Orientation orientation);

}  // namespace subpix::io
