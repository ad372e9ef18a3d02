// The cost model: which correlator, on which cells.
#pragma once

#include "offsets/backend.h"

namespace subpix::offsets {

struct CostedStrategy {
  Strategy strategy;
  double nanoseconds;  ///< The time for the whole-pixel search of the whole grid.
};

/// Windows share cells only if `one_shift`: if all are searched around the same offset. Throws OptionError if
/// the back end lacks the correlator that is wanted.
[[nodiscard]] CostedStrategy choose_strategy(const Backend& backend, const Grid& grid, Size search,
                                             Correlator wanted, bool one_shift, bool fft_started);

}  // namespace subpix::offsets
