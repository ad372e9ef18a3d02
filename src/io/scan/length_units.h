// The units in which stage positions and pixel sizes are given.
#pragma once

#include <optional>
#include <string_view>

namespace subpix::io {

inline constexpr double kInch = 25400;  ///< The micrometres in an inch.

/// A position along one axis, before the pixel size is known.
struct Length {
  double value = 0;
  bool in_pixels = true;  ///< Otherwise the value is in micrometres.
};

/// Converts `value` from one of OME's units of length, "um", "micron" or "px". Returns nothing if the unit is
/// unknown.
[[nodiscard]] std::optional<Length> to_length(double value, std::string_view unit);

}  // namespace subpix::io
