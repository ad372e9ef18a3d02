// Tells a patch that is deformed from one that is noisy. No one shift aligns either, but only a deformation
// pulls neighbouring parts of the patch the same way.
#pragma once

#include "offsets/survey/patches.h"

namespace subpix::offsets::survey {

/// Whether motion within a patch explains much of what differs between its images. They are aligned to within
/// a pixel, and `sign` is that of their correlation.
[[nodiscard]] bool is_deformed(const Pixels& reference, const Pixels& secondary, float sign);

}  // namespace subpix::offsets::survey
