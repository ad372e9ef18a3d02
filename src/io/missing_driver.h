// Knows common formats by their first bytes. GDAL calls a file "not recognized" when its driver was left out
// of the build or is an absent plugin.
#pragma once

#include <string>
#include <string_view>

namespace subpix::io {

[[nodiscard]] bool has_tiff_signature(std::string_view first_bytes);

/// Throws InputError, naming the driver, if `name` is in a well-known format that this GDAL cannot read.
void require_driver(const std::string& name);

}  // namespace subpix::io
