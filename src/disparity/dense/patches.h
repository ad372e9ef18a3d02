// Keeps the parts of a map that the pictures decide.
#pragma once

#include "disparity/dense/matcher.h"

namespace subpix::dense {

/// Joins neighbours of like disparity into patches, and drops each patch that has under `fewest` pixels, or
/// too few that are distinct. Returns how many pixels went because they match as well at another disparity.
/// `contested` is where every disparity of the search was in view. Unless `guesses` is null, it gets every
/// patch that is large enough.
Index drop_doubtful_patches(PixelMap& map, Index fewest, const Rect& contested, Picture* guesses);

}  // namespace subpix::dense
