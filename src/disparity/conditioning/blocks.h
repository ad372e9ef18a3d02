// The 8x8 blocks of a compressed image. They lie alike in every camera's, so they match at disparities that
// are multiples of 8.
#pragma once

#include <span>

#include "disparity/dense/picture.h"

namespace subpix::disparity {

/// Returns the detail that compression has put in doubt, in grey levels, or 0 if the pictures share no
/// blocks.
[[nodiscard]] float measure_blocking(std::span<const dense::Picture> pictures);

/// Removes the detail below `blocking` from cosine transforms on shifted grids, and averages those.
[[nodiscard]] dense::Picture deblocked(const dense::Picture& picture, float blocking);

}  // namespace subpix::disparity
