// What ImageJ and tifffile write into a TIFF's description.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "subpix/geometry.h"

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

/// Returns how many planes the description gives a file with one directory, whose plane has this many
/// samples. ImageJ writes a large stack so, and tifffile any stack on request. It is a double, so that no
/// count overflows.
[[nodiscard]] double described_planes(const std::string& description, double plane_samples);

}  // namespace subpix::io
