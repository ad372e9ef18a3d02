// Measures again with each window deformed as the last field implies.
#pragma once

#include "offsets/sweep.h"

namespace subpix::offsets {

/// The gradient of the motion within each window, measured or not; zero where its neighbours do not tell.
/// A step between windows gives none.
[[nodiscard]] std::vector<Gradient> window_gradients(const Field& field);

/// Like run(), with the sweep's number of passes. A window keeps the highest peak that any pass measured, so
/// no pass makes a hole, and a wrong gradient does no harm.
Correlator run_passes(Sweep sweep, Backend& backend, const Execution& execution,
                      std::span<FieldSink* const> sinks, const Progress& progress);

}  // namespace subpix::offsets
