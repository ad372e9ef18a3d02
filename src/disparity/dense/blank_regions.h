// Blank regions, such as a sky. Matching spreads into them the disparity of whatever stands in front.
#pragma once

#include "disparity/dense/matcher.h"

namespace subpix::dense {

/// Drops the pixels of each blank region that nothing shows to lie at the depth of its outline, and returns
/// about how many they are. Unless `guesses` is null, they get the furthest disparity that is plausible
/// there. `contested` is where every disparity of the search was in view.
Index drop_blank_regions(PixelMap& map, const Picture& picture, const Rect& contested, Picture* guesses);

}  // namespace subpix::dense
