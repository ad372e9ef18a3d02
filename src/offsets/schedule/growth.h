// Starts a window from its sound neighbours: from where their shapes put it, deformed as they imply.
#pragma once

#include <optional>

#include "offsets/refine/shape_sums.h"
#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

/// For a window that has no sound offset: the start of its best neighbour that it has not been given before,
/// which it then remembers. So beside a fault it tries each side in turn.
[[nodiscard]] std::optional<Shape> start_from_neighbours(Estimates& estimates, Pixel place);

/// For a sound window: its own offset, with the gradient that its neighbours show, if that differs from its
/// own by enough to matter. A scout always gets a start, since it has yet to be measured at full size.
[[nodiscard]] std::optional<Shape> start_afresh(Estimates& estimates, Pixel place);

}  // namespace subpix::offsets
