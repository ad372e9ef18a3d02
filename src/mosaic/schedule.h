// Where each tile lies in the mosaic, and the order in which the blocks are composed.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::mosaic {

struct Placement {
  /// The mosaic's pixels whose centres the tile covers: as many as it has itself.
  Rect area;
  /// Where the first of those pixels lies in the tile, from -0.5 up to 0.5.
  Offset fraction;
};

/// Throws InputError for a position that is negative, or not a number, or beyond the largest image.
[[nodiscard]] std::vector<Placement> place_tiles(std::span<const Size> sizes,
                                                 std::span<const Point> positions, bool whole_pixels);

inline constexpr Index kNever = std::numeric_limits<Index>::max();

/// A block's need of a tile.
struct TileUse {
  Index tile = 0;
  Index next_step = kNever;  ///< The next step that needs the tile.
};

/// The composing of one block.
struct Step {
  Pixel cell;
  std::vector<TileUse> uses;  ///< The tiles that the block needs, in the scan's order.
};

/// Returns a step for each block, along a Z curve. That finishes each block of the pyramid before the next of
/// its level is begun, and keeps most of a tile's blocks close together however wide the mosaic is.
[[nodiscard]] std::vector<Step> schedule(std::span<const Placement> placements, Size blocks, Index side);

}  // namespace subpix::mosaic
