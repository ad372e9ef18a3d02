// Pictures as PNG and JPEG, and bytes as text.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::report {

/// One plane of grey, or red, green and blue.
using Planes = std::span<const std::vector<std::uint8_t>>;

[[nodiscard]] std::string jpeg(Size size, Planes planes);
[[nodiscard]] std::string png(Size size, Planes planes);
/// Returns a black and white PNG of zeros and ones.
[[nodiscard]] std::string png_mask(Size size, const std::vector<std::uint8_t>& mask);

[[nodiscard]] std::string base64(std::span<const std::byte> bytes);

}  // namespace subpix::report
