// Tells true matches from false ones by the company that they keep. True motion is continuous along
// something: a plain, one side of a fault, the length of a stream. A false match is shared only by the few
// windows that hold the feature that caused it. So a window is sound if it is joined, through neighbours that
// agree, to more evidence than one feature can give. Nothing is asked of the neighbours that disagree.
#pragma once

#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

/// How far support is sought, in neighbours that lie neighbour_spacing() apart.
inline constexpr int kSupportReach = 4;

[[nodiscard]] bool is_supported(const Estimates& estimates, Pixel place);

}  // namespace subpix::offsets
