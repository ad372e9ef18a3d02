// NISAR's single-look complex products: HDF5 files with an image for each frequency and polarisation.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "subpix/io/raster.h"

namespace subpix::io {

/// Returns GDAL's name for the image that `options` choose, or for the only one. Returns nothing if `name` is
/// not an RSLC, SLC or GSLC file. Throws InputError, listing the images, unless exactly one fits.
[[nodiscard]] std::optional<std::string> find_nisar(const std::string& name, const OpenOptions& options);

/// Reads the map grid of a GSLC's image, from GDAL's name for it. Returns nothing for any other name. Throws
/// InputError.
[[nodiscard]] std::optional<Georeference> nisar_georeference(const std::string& name, Size size);

/// Reads the table of Doppler centroids of an RSLC's image, from GDAL's name for it. Returns null for any
/// other name, and if the table is absent, incomplete or all zero.
[[nodiscard]] std::shared_ptr<const Swath> nisar_centroids(const std::string& name, Size size);

}  // namespace subpix::io
