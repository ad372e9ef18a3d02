// A window's correlation surface, from its cells.
#pragma once

#include "offsets/search/cells.h"

namespace subpix::offsets::cpu {

/// The zero-mean normalised correlation at every lag, 0 where the chip is flat. Writes up to a vector beyond.
void join_surface(const WindowCells& cells, const CellLevels& levels, Index lags, float* out);

}  // namespace subpix::offsets::cpu
