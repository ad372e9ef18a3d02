// Runs a mosaic's blocks through the pipeline.
#pragma once

#include "mosaic/budget.h"
#include "mosaic/job.h"

namespace subpix::mosaic {

/// Writes every block of every plane and level. Returns how often it opened a tile's channel.
Index assemble(const Job& job, const Budget& budget, MosaicSink& sink, const Progress& progress);

}  // namespace subpix::mosaic
