// The slow, obvious composer.
#pragma once

#include <span>

#include "subpix/mosaic.h"
#include "support/images.h"

namespace subpix::test {

/// Composes one channel, unrounded. NaN marks a tile's missing pixels. The profiles in `options` are not
/// applied.
[[nodiscard]] Image<double> twin_mosaic(std::span<const Image<double>> tiles,
                                        std::span<const Point> positions, const MosaicOptions& options);

}  // namespace subpix::test
