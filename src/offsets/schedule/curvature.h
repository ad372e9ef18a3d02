// A window gives its mean motion, which differs from that of its centre where the motion is curved. Its own
// parts cannot tell this from noise, but its neighbours can.
#pragma once

#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

/// A sound window's match, with the square of that difference added to its covariance.
[[nodiscard]] Match allowing_for_curvature(const Estimates& estimates, Pixel place);

}  // namespace subpix::offsets
