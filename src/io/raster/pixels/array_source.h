// The caller's arrays as image sources.
#pragma once

#include <memory>

#include "subpix/io/raster.h"

namespace subpix::io {

/// Opens the band that `options` choose, as a file's would be read. The source keeps the input's array alive.
[[nodiscard]] std::unique_ptr<ImageSource> open_array(const Input& input, const OpenOptions& options);

}  // namespace subpix::io
