// The pattern that is fixed to the sensor, and so would match at no shift.
#pragma once

#include <vector>

#include "stitch/tiles.h"

namespace subpix::stitch {

/// Returns what the sampled tiles share because it is fixed to the sensor: dust, hot pixels, stripes and
/// captions, where they stand out from the specimen. The result is packed, and empty if nothing stands out.
[[nodiscard]] std::vector<float> fixed_pattern(const std::vector<TileCopy>& copies);

}  // namespace subpix::stitch
