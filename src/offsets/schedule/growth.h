// Starts a window from its sound neighbours: from where their shapes put it, deformed as they imply.
#pragma once

#include <optional>

#include "offsets/refine/shape_sums.h"
#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

/// The gradient that the offsets around a window show, or zero where they do not tell. A step gives none.
[[nodiscard]] Gradient gradient_around(const Estimates& estimates, Pixel place);

struct Start {
  Shape shape;
  bool curved;  ///< See Window.
};

/// Starts a window that has no sound offset from the best neighbour whose start it has not been given before.
/// The window remembers that start. So beside a fault it tries each side in turn.
[[nodiscard]] std::optional<Start> start_from_neighbours(Estimates& estimates, Pixel place);

/// Starts a sound window again from its own offset, with the gradient that its neighbours show, if that
/// differs from its own by enough to matter, or if it lacks a bend. A scout always gets a start, since it has
/// yet to be measured at full size.
[[nodiscard]] std::optional<Start> start_afresh(Estimates& estimates, Pixel place);

}  // namespace subpix::offsets
