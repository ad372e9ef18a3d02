// Positions that were found on one set of tiles, for use on another whose pixels may be binned.
#pragma once

#include "io/scan/layouts/listing.h"

namespace subpix::io {

/// Returns the factor that takes pixels of the tile that `entry` names to those of the scan's `tile`. It is 1
/// if that file cannot be read any more. Throws InputError if the tiles differ too much in size, and nothing
/// says why.
[[nodiscard]] Offset position_scale(const ListedTile& entry, const ScanFiles& scan, Index tile);

}  // namespace subpix::io
