// The tiles, places and options from which one run assembles a mosaic.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "mosaic/schedule.h"
#include "subpix/mosaic.h"

namespace subpix::mosaic {

struct Inputs {
  /// Opens one channel of a tile. Throws InputError unless it has the size and type that it should.
  [[nodiscard]] std::shared_ptr<const ImageSource> open(Index tile, Index channel) const;

  /// The bytes of the tile's channels in one plane.
  [[nodiscard]] Index tile_bytes(Index tile) const {
    return placements[tile].area.area() * shape.samples * sample_bytes(shape.type);
  }

  std::span<const TileReader> channels;
  const MosaicOptions& options;  ///< The options, in which the blend is always set.
  const Kernel& kernel;
  std::vector<Placement> placements;
  MosaicShape shape;
};

}  // namespace subpix::mosaic
