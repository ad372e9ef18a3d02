// Chooses the optimal kernel's bandwidth from an image's own spectrum.
#pragma once

#include <functional>

#include "subpix/kernel.h"

namespace subpix::resample {

/// `carrier` gives the carrier at a pixel of a complex image, and is called from several threads.
[[nodiscard]] Offset best_bandwidth(const ImageSource& image, int taps,
                                    const std::function<LocalCarrier<double>(Pixel)>& carrier);

}  // namespace subpix::resample
