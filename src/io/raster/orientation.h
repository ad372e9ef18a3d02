// The tag that says how stored pixels are turned or mirrored for display.
#pragma once

#include <cstdint>
#include <memory>

#include "io/gdal_support.h"
#include "subpix/io/raster.h"

namespace subpix::io {

[[nodiscard]] Orientation to_orientation(std::uint64_t tag);

/// Returns what the Orientation tag of a TIFF, or the EXIF of a JPEG, PNG or WebP, says.
[[nodiscard]] Orientation read_orientation(GDALDataset& dataset);

/// Whether stored rows are displayed as columns.
[[nodiscard]] constexpr bool is_transposed(Orientation orientation) {
  return orientation >= Orientation::left_top;
}

/// Returns the stored image as it is displayed.
[[nodiscard]] std::unique_ptr<ImageSource> upright(std::unique_ptr<ImageSource> stored,
                                                   Orientation orientation);

}  // namespace subpix::io
