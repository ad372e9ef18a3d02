// Lists the files that reading a dataset depends on.
#pragma once

#include <string>
#include <vector>

#include "io/gdal_support.h"

namespace subpix::io {

/// Returns the dataset's files, and those behind a VRT's sources.
[[nodiscard]] std::vector<std::string> files_behind(GDALDataset& dataset);

/// Returns the files behind the sources of each band of a VRT. The list is empty for any other dataset.
[[nodiscard]] std::vector<std::vector<std::string>> files_behind_bands(GDALDataset& dataset);

}  // namespace subpix::io
