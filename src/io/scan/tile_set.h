// Turns a layout's entries into tiles that are known to be readable and alike.
#pragma once

#include "io/scan/layouts/listing.h"
#include "io/scan/tile_files.h"

namespace subpix::io {

/// Reads every tile's header, in parallel in the caller's arena. Throws InputError.
[[nodiscard]] ScanFiles probe_tiles(Listing listing, Slice slice, const ScanOptions& options,
                                    TileFiles& files);

/// Counts the time points that a tile holds. Throws InputError.
[[nodiscard]] Index count_times(const ListedTile& entry, TileFiles& files);

}  // namespace subpix::io
