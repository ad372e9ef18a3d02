// A window's correlation surface, from its cells.
#pragma once

#include "offsets/cells.h"

namespace subpix::offsets::cpu {

/// correlation(join(cells, levels, lag), levels) for every lag, and up to a vector beyond.
void join_surface(const WindowCells& cells, const CellLevels& levels, Index lags, float* out);

}  // namespace subpix::offsets::cpu
