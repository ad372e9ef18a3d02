// A tile scan, as the jobs that register and assemble it see it.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "subpix/geometry.h"
#include "subpix/image.h"

namespace subpix {

/// What a layout says of one tile. The tiles of a scan all have a cell, or all have a stage position, or
/// both.
struct Tile {
  Size size;
  /// The tile's row and column in a grid.
  std::optional<Pixel> cell{};
  /// Roughly where the tile's top-left pixel lies, in pixels. The stage's axes may be flipped or swapped.
  std::optional<Point> stage{};
};

/// Opens one channel of a tile, counted from 0 in the scan's order. Jobs call it from several threads at
/// once, perhaps more than once for a tile, and keep few tiles open.
using TileReader = std::function<std::shared_ptr<const ImageSource>(Index tile)>;

}  // namespace subpix
