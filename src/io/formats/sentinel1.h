// Sentinel-1's single-look complex products: SAFE folders with a TIFF and an annotation for each swath and
// polarisation.
#pragma once

#include <optional>
#include <string>

#include "subpix/io/raster.h"

namespace subpix::io {

/// Returns GDAL's name for the measurement that `options` choose, or for the only one. Returns nothing unless
/// `name` is an SLC product's folder, manifest or zip file. Throws InputError, listing the measurements,
/// unless exactly one fits.
[[nodiscard]] std::optional<std::string> find_sentinel1(const std::string& name, const OpenOptions& options);

/// If `name` is a measurement beside whose folder lies its annotation, gives the frame that annotation's
/// bursts. Throws InputError if the annotation is damaged.
void add_sentinel1_bursts(const std::string& name, Frame& frame);

}  // namespace subpix::io
