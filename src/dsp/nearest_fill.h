// Fills the holes in a grid of offsets.
#pragma once

#include <cmath>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::dsp {

inline bool is_known(const Offset& cell) {
  return std::isfinite(cell.down) && std::isfinite(cell.across);
}

/// Gives each cell that is not finite the value of the nearest that is, by exact distance on a grid whose
/// cells lie `step` apart. If no cell is finite, all become NaN.
void fill_from_nearest(std::vector<Offset>& cells, Size count, Size step);

}  // namespace subpix::dsp
