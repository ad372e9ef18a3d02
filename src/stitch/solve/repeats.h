// Seams of a specimen that repeats, such as a chip or a grating, which match equally well in several places.
#pragma once

#include <span>
#include <vector>

#include "stitch/match/match.h"
#include "stitch/match/repeat_search.h"
#include "stitch/solve/network.h"

namespace subpix::stitch {

/// Two shifts that differ by less than this many pixels are the same repeat.
inline constexpr double kSameRepeat = 3;

struct RepeatingSeam {
  Link link;
  Offset expected;   ///< The step that the stage should have made.
  Offset tolerance;  ///< How far the stage is known to miss that step, or zero if that is not known.
  std::span<const Repeat> repeats;
  Match nearest;  ///< The match at the repeat that is nearest to the expected step.
};

/// Whether a search that gave no match failed only because other shifts, or decoys, match as well.
[[nodiscard]] bool may_repeat(const Match& match);

/// Returns the repeat that is nearest to a shift. There must be at least one.
[[nodiscard]] const Repeat& nearest_repeat(std::span<const Repeat> repeats, Offset shift);

/// Whether a match is sharp in every direction, as one on the lines of a grating is not.
[[nodiscard]] bool is_precise(const Match& match);

/// Whether a match lies at a repeat, and is a better measure of it than the flaws alone are.
[[nodiscard]] bool confirms(const Match& match, const Repeat& repeat);

/// Returns the match that the flaws alone give at a repeat that they locate. `searched` is what a search
/// found there.
[[nodiscard]] Match match_of_flaws(const Repeat& repeat, Match searched);

/// Leaves each seam's nearest match as found only if the stage misses by much less than half a period, since
/// only then is it the right one. `decided` holds the seams that are beyond doubt.
void judge_nearest_repeats(Index tiles, std::span<RepeatingSeam> seams, std::vector<Edge> decided);

}  // namespace subpix::stitch
