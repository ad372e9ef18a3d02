// What ImageJ and tifffile write into a TIFF's description.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "subpix/geometry.h"
#include "subpix/io/scan_files.h"

namespace subpix::io {

[[nodiscard]] inline bool is_imagej(std::string_view description) {
  return description.starts_with("ImageJ=");
}

/// Returns the value of a key in ImageJ's description, which is lines of key=value.
[[nodiscard]] std::optional<std::string_view> imagej_value(std::string_view description,
                                                           std::string_view key);

/// Returns such a value as a count of at least 1. Throws InputError, naming `path`, if it is not a whole
/// number.
Index imagej_count(std::string_view description, std::string_view key, const std::string& path);

/// Returns the pixel size that a TIFF's resolution gives in the unit of ImageJ's description, or nothing if
/// that is no known length.
[[nodiscard]] std::optional<PixelSize> imagej_pixel_size(std::string_view description, double pixels_down,
                                                         double pixels_across);

/// Returns how many planes the description gives a file with one directory, whose plane has this many
/// samples. ImageJ writes a large stack so, and tifffile any stack on request. It is a double, so that no
/// count overflows.
[[nodiscard]] double described_planes(const std::string& description, double plane_samples);

}  // namespace subpix::io
