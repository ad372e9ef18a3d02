// What a file of offsets says of itself, without its offsets being read.
#pragma once

#include <optional>

#include "subpix/io/field_file.h"

namespace subpix::io {

/// Returns a field's header, or nothing for a raster of offsets.
[[nodiscard]] std::optional<FieldHeader> offsets_header(const Input& input);

}  // namespace subpix::io
