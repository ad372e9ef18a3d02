// Runs a mosaic's blocks through the pipeline.
#pragma once

#include "mosaic/inputs.h"
#include "mosaic/memory_shares.h"

namespace subpix::mosaic {

struct ReadCounts {
  Index reads = 0;         ///< How often a tile's channel was opened.
  Index padded_tiles = 0;  ///< The number of padded tiles in the plane that has most.
};

/// Writes every block of every plane and level.
ReadCounts assemble(const Inputs& inputs, const MemoryShares& shares, MosaicSink& sink,
                    const Progress& progress);

}  // namespace subpix::mosaic
