// Checks the options and lays the grid.
#pragma once

#include "subpix/offsets.h"

namespace subpix::offsets {

/// Throws OptionError, naming the option, its value and the rule that it breaks.
[[nodiscard]] Grid lay_grid(Size reference, const OffsetsOptions& options);

}  // namespace subpix::offsets
