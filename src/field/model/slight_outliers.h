// Finds the small groups of windows that one unlucky patch of pixels drew a little way off a model.
#pragma once

#include "field/model/footprint.h"

namespace subpix::models {

/// Flags the observations that stand out from the scatter of `residuals` by less than a pixel, in a group of
/// too few independent windows to show real motion. Errors have longer tails than their variance suggests.
[[nodiscard]] std::vector<bool> slight_outliers(const Observations& all, std::span<const Vector> residuals,
                                                const Grid& grid, const Footprints& footprints);

}  // namespace subpix::models
