// Opens datasets whose files are as long as their headers say.
#pragma once

#include <string>

#include "io/gdal_support.h"

namespace subpix::io {

/// Opens a flat file whose header accounts for its every byte, whatever its samples begin with. Returns null
/// for any other file.
[[nodiscard]] Dataset open_flat(const std::string& name);

/// Opens `name` and checks that no file behind it is cut short, which GDAL would often read as zeros, or
/// longer than its header says. Throws InputError.
[[nodiscard]] Dataset open_complete(const std::string& name);

}  // namespace subpix::io
