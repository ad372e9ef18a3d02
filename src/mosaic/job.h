// All that one run assembles from.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "mosaic/schedule.h"
#include "subpix/mosaic.h"

namespace subpix::mosaic {

struct Job {
  /// Throws InputError unless the tile has the size and type that it should.
  [[nodiscard]] std::shared_ptr<const ImageSource> open(Index tile, Index channel) const;

  /// Of a tile's share of one plane.
  [[nodiscard]] Index tile_bytes(Index tile) const {
    return placements[tile].area.area() * shape.samples * sample_bytes(shape.type);
  }

  std::span<const TileReader> channels;
  const MosaicOptions& options;  ///< With its blend set.
  const Kernel& kernel;
  std::vector<Placement> placements;
  MosaicShape shape;
};

}  // namespace subpix::mosaic
