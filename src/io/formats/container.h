// Files that hold several rasters, of which one must be chosen.
#pragma once

#include <string>
#include <vector>

#include "io/raster/file_layout.h"

namespace subpix::io {

/// Returns GDAL's name for the only raster in a dataset that has no band of its own. Throws InputError if it
/// has none, or several, which the message lists.
[[nodiscard]] std::string only_subdataset(const std::string& name, GDALDataset& dataset);

/// Throws InputError if this is a TIFF with several pages of one size. Smaller ones are thumbnails.
void require_one_page(const std::string& name, GDALDataset& dataset);

/// Returns the layout of each band of each plane, if this is a TIFF whose one directory stands for several
/// planes, as in ImageJ's large stacks. The list is empty for any other file. Throws InputError if the last
/// planes are cut off.
[[nodiscard]] std::vector<FileLayout> stacked_planes(const std::string& name, GDALDataset& dataset);

}  // namespace subpix::io
