// The layout of a file that has no header, from what the user says of it.
#pragma once

#include <string>
#include <string_view>

#include "io/raster/file_layout.h"

namespace subpix::io {

/// Returns GDT_Unknown unless `dtype` is one of raw_dtypes().
[[nodiscard]] GDALDataType raw_type(std::string_view dtype);

/// Returns the layout of a file with no header. Throws InputError unless the file has exactly the size it
/// implies.
[[nodiscard]] FileLayout headerless_layout(const std::string& path, const RawLayout& raw);

}  // namespace subpix::io
