// A pattern that the sensors share, and that does not move with the scene.
#pragma once

#include "disparity/dense/picture.h"

namespace subpix::disparity {

/// Whether the finest detail of two pictures agrees in places where their coarser detail does not.
[[nodiscard]] bool share_fixed_pattern(const dense::Picture& first, const dense::Picture& second);

}  // namespace subpix::disparity
