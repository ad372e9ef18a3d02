// The blank margins that rectification leaves.
#pragma once

#include "disparity/dense/picture.h"

namespace subpix::disparity {

/// Hides the runs of the picture's darkest or brightest value that reach its edge, as rectification leaves
/// them, and the pixels beside them, which interpolation has mixed with them. Returns how many there were.
Index hide_margins(dense::Picture& picture);

}  // namespace subpix::disparity
