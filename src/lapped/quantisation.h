// The traces of JPEG in an image's pixels, which stay whatever file or array now holds them.
#pragma once

#include "subpix/lapped.h"

namespace subpix::lapped {

/// Returns the step to which the lowest frequencies of the shot's blocks of 8x8 pixels were rounded, in grey
/// levels, or 0 if they were not.
[[nodiscard]] double jpeg_step(const Shot& shot);

}  // namespace subpix::lapped
