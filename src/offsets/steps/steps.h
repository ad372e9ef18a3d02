// Decides the windows near a step in the motion; see centre.h. Where the images are clean enough to tell
// pixel by pixel which side is which, a window is fitted on the side that its centre is on. Elsewhere a probe
// must confirm its offset.
#pragma once

#include "offsets/schedule/band.h"
#include "offsets/schedule/solver.h"

namespace subpix::offsets {

/// The most bytes that settle_steps() holds for each window.
[[nodiscard]] Index settling_bytes();

/// Makes sound each window that lacks support, but whose probe proves its offset. In a narrow stream under
/// strong shear, no neighbour may have a like motion. Returns whether there was any.
[[nodiscard]] bool prove_lone_windows(Band& band, const Escalation& escalation);

/// Takes the band's rows before `end`. A sound window that is left in doubt is marked as `unconfirmed`.
void settle_steps(Band& band, Index end, const Escalation& escalation);

}  // namespace subpix::offsets
