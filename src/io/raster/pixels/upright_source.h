// Images that are stored turned or mirrored, and read as they are displayed.
#pragma once

#include <memory>

#include "subpix/io/raster.h"

namespace subpix::io {

[[nodiscard]] std::unique_ptr<ImageSource> upright(std::unique_ptr<ImageSource> stored,
                                                   Orientation orientation);

}  // namespace subpix::io
