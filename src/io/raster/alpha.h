// Tells a true alpha band from data that was tagged as one, as the near infrared of aerial images often is.
#pragma once

#include <string>

#include "io/gdal_support.h"

namespace subpix::io {

/// Returns the number of the band that holds opacity, or 0. Throws InputError if its samples cannot be read.
/// A scan's tiles are judged together, and more strictly, by settle_alpha().
[[nodiscard]] int find_alpha(const std::string& name, GDALDataset& dataset);

}  // namespace subpix::io
