// Tells a scene that is constant in places, such as particles on black or a thresholded image, from fill.
//
// Fill is a large area beside other large areas of data. A scene's own constant areas are broken up by small
// features, or border on other constant areas, and their outlines are what there is to match. If those
// outlines move, any that stay in place are fill after all.
#pragma once

#include <span>

#include "offsets/survey/patches.h"

namespace subpix::offsets::survey {

/// Widens the rule's range of data to the values whose runs are the scene's. Any other value stays fill,
/// since patches may well miss a thin border.
void judge_constant_runs(std::span<const Patch> patches, dsp::FillRule& rule);

}  // namespace subpix::offsets::survey
