// Tells a scene that is constant in places, such as particles on black or a thresholded image, from fill.
//
// Fill is a large area beside other large areas of data. A scene's own constant areas are broken up by small
// features, or border on other constant areas, and their outlines are what there is to match.
#pragma once

#include <span>

#include "offsets/survey/patches.h"

namespace subpix::offsets::survey {

/// Turns the matching's fill rule off if constant runs are the scene's, or narrows it to the one value that
/// lies as fill does.
void judge_constant_runs(std::span<const Patch> patches, Matching& matching);

}  // namespace subpix::offsets::survey
