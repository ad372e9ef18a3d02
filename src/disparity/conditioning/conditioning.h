// Makes the cameras' pictures fit to be compared pixel by pixel.
#pragma once

#include <span>
#include <vector>

#include "disparity/dense/picture.h"
#include "subpix/disparity.h"

namespace subpix::disparity {

/// Hides blank margins, mends lone pixels that are hot, dead or missing, turns a raw mosaic into luminance,
/// and brings every picture to the contrast of a photograph in 256 grey levels. `mosaics` says which are
/// known to be raw. What was found goes to `survey`.
void condition(std::span<dense::Picture> pictures, const std::vector<bool>& mosaics, SceneSurvey& survey);

/// Returns conditioned pictures at half their size, with no less contrast.
[[nodiscard]] std::vector<dense::Picture> at_half_size(std::span<const dense::Picture> pictures);

}  // namespace subpix::disparity
