// Demosaicing along edges.
#pragma once

#include "lapped/loaded_shots.h"

namespace subpix::lapped {

/// Writes the red, green and blue of the first shot, which is a mosaic with balanced gains. Returns how many
/// red pixels are NaN, and advances the watch by the rows of tiles.
Index demosaic(LoadedShots& loaded, std::span<ImageSink* const> sinks, Watch& watch);

}  // namespace subpix::lapped
