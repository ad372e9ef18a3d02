// No real specimen repeats exactly. Once the part that does repeat is taken off two tiles, what is left
// matches only at their true shift.
#pragma once

#include <span>

#include "stitch/match/strips.h"

namespace subpix::stitch {

/// Correlates what does not repeat in an area of each strip. The pattern repeats after the step `period`.
[[nodiscard]] Correlations correlate_flaws(std::span<const Strip, 2> strips, std::span<const Rect, 2> areas,
                                           Pixel period, const Rect& shifts);

}  // namespace subpix::stitch
