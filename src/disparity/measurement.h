// One run, from the images to the result.
#pragma once

#include "core/watch.h"
#include "lapped/session.h"
#include "subpix/disparity.h"

namespace subpix::disparity {

/// Returns the work by which measure() advances its watch.
[[nodiscard]] Index work_of(Size size, const DisparityExtras& extras);

/// The pixels are matched in pictures that are `factor` times smaller than the images.
[[nodiscard]] DisparityResult measure(lapped::Workspace& workspace, Device device,
                                      std::span<const Camera> cameras, const DisparityOptions& options,
                                      const DisparityExtras& extras, int factor, Watch& watch);

}  // namespace subpix::disparity
