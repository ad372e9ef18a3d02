// Runs a mosaic's blocks through the pipeline.
#pragma once

#include "mosaic/budget.h"
#include "mosaic/job.h"

namespace subpix::mosaic {

struct Tally {
  Index reads = 0;         ///< How often a tile's channel was opened.
  Index padded_tiles = 0;  ///< The number of padded tiles in the plane that has most.
};

/// Writes every block of every plane and level.
Tally assemble(const Job& job, const Budget& budget, MosaicSink& sink, const Progress& progress);

}  // namespace subpix::mosaic
