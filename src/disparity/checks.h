// Refuses cameras and outputs that do not fit one another.
#pragma once

#include "subpix/disparity.h"

namespace subpix::disparity {

/// Returns the images' size. Throws InputError.
Size check_cameras(std::span<const Camera> cameras);

void check_extras(std::span<const Camera> cameras, const DisparityExtras& extras, Size size);

}  // namespace subpix::disparity
