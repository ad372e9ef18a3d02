// Measures a grid, spending more only on the windows that need it. Every window is searched once. Those that
// are lost, or that stand alone, are then started from their neighbours, searched over the whole range, and
// tried at other sizes, in that order. Last, those near a step in the motion are given to the side that their
// centres are on.
//
// The grid is taken in bands whose height depends on it alone. So memory is bounded, and yet no result
// depends on how much there is.
#pragma once

#include <vector>

#include "offsets/range/range.h"
#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

/// How far a solver may go beyond its first search.
struct Escalation {
  std::vector<Size> larger{};  ///< Sizes of window to try, in order, where all before have failed.
  /// The sizes are the solver's own choice. It then reports its scouts too, as the size after the grid's,
  /// and a larger window counts only if its middle takes part in the match.
  bool free_size = false;
  int waves = 0;      ///< The most times that growth goes on from the windows that the last wave found.
  bool cull = false;  ///< Windows without support are reported as outliers.
};

/// The sizes that Match::window counts through, the grid's own first.
[[nodiscard]] std::vector<Size> window_sizes(Size window, const Escalation& escalation);

/// The most that solve() holds besides its sweeps' blocks, in bytes.
[[nodiscard]] Index solver_bytes(const Grid& grid, const Escalation& escalation, bool range_is_open);

/// What a field's matches do not say.
struct SolverCounts {
  Correlator correlator = Correlator::direct;  ///< The correlator of the first search.
  Index deformed = 0;
  Index grown = 0;
};

SolverCounts solve(const Scene& scene, const Grid& grid, SearchRange& range, const Escalation& escalation,
                   Backend& backend, const Execution& execution, FieldSink& sink, const Progress& progress);

}  // namespace subpix::offsets
