// Where the motion curves, a window's mean motion differs from its centre's. Its own pixels can hardly tell
// this from noise, but its neighbours can.
#pragma once

#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

/// Whether a sound window that has no bend would be the better for one.
[[nodiscard]] bool lacks_bend(const Estimates& estimates, Pixel place);

/// A sound window's match. Its covariance gains the square of what its neighbours show its shape to have
/// missed.
[[nodiscard]] Match allowing_for_curvature(const Estimates& estimates, Pixel place);

}  // namespace subpix::offsets
