// Recognises a VRT that only shows bare netCDF variables, whose rows run from the top as theirs do.
#pragma once

#include "io/gdal_support.h"

namespace subpix::io {

/// Whether this is a VRT over bare netCDF variables that says nothing of which way is up: it has no place on
/// a map, and takes all their rows. It may reach them through `most_depth` VRTs, itself included.
[[nodiscard]] bool is_view_of_bare_netcdf(GDALDataset& dataset, int most_depth = 4);

}  // namespace subpix::io
