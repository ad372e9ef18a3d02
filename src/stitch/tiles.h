// The pixels of a scan's tiles, as registration reads them.
#pragma once

#include <span>
#include <vector>

#include "stitch/layout.h"

namespace subpix::stitch {

/// Checks each tile as it is opened, and gives the means of its bins. The arguments must outlive the result.
[[nodiscard]] TileReader binned(std::span<const Tile> tiles, const TileReader& reader, int bin);

/// What tiles of the usual size share because it is fixed to the sensor: dust, hot pixels, stripes and
/// captions, where they stand out from the specimen. Packed; empty if nothing does. `memory` is
/// the bytes that it may use, or 0.
[[nodiscard]] std::vector<float> fixed_pattern(const Layout& layout, const TileReader& reader, Index memory);

}  // namespace subpix::stitch
