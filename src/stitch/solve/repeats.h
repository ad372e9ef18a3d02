// Seams of a specimen that repeats, such as a chip or a grating, which match equally well in several places.
#pragma once

#include <span>
#include <vector>

#include "stitch/match/match.h"

namespace subpix::stitch {

struct RepeatingSeam {
  Link link;
  Offset expected;   ///< The step that the stage should have made.
  Offset tolerance;  ///< How far the stage is known to miss that step, or zero if that is not known.
  double score = 0;  ///< The correlation of the best repeat.
};

/// Whether a search that gave no match failed only because other shifts, or decoys, match as well.
[[nodiscard]] bool may_repeat(const Match& match);

/// Returns, for each seam, the repeat nearest the expected step and within `reach` of it. None is found
/// unless the stage misses by much less than half a period, since only then is the nearest repeat the right
/// one.
[[nodiscard]] std::vector<Match> nearest_repeats(Searcher& searcher, std::span<const RepeatingSeam> seams,
                                                 Offset reach);

}  // namespace subpix::stitch
