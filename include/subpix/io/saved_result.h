// What a file that subpix wrote says of its making. Link subpix::io.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::io {

struct SavedResult {
  enum class Kind : std::uint8_t { field, image, mosaic };

  Kind kind = Kind::image;
  std::string software;  ///< The writer, such as "subpix 0.1.0", or empty if the file does not say.
  /// The inputs and options used, as names and values. The list is empty if the file has none.
  std::vector<std::pair<std::string, std::string>> settings{};
};

/// Throws InputError if GDAL cannot open the file.
[[nodiscard]] SavedResult describe_result(const std::string& path);

/// One level of a mosaic's pyramid.
struct MosaicLevel {
  Size full_size;
  Size size;
  Index bin = 1;  ///< Each of the level's pixels covers this many full-size pixels on a side.
  /// Red, green and blue, or else the first channel.
  std::vector<std::vector<float>> channels{};
};

/// Reads the largest level that has at most `pixels` pixels and `side` on a side, or else the smallest.
[[nodiscard]] MosaicLevel read_mosaic_level(const std::string& path, Index pixels, Index side);

}  // namespace subpix::io
