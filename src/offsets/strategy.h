// The cost model: which correlator, on which cells.
#pragma once

#include "offsets/backend.h"

namespace subpix::offsets {

struct Choice {
  Strategy strategy;
  double nanoseconds;  ///< For the whole-pixel search of the whole grid.
};

/// Windows share cells only if `one_shift`: if all are searched around the same offset.
[[nodiscard]] Choice choose_strategy(const Grid& grid, Size search, Correlator wanted, bool one_shift,
                                     const SearchCosts& costs);

}  // namespace subpix::offsets
