// Chooses among the repeats of a periodic specimen, by the evidence of all seams together.
#pragma once

#include <span>
#include <vector>

#include "stitch/match/match.h"
#include "stitch/match/repeat_search.h"

namespace subpix::stitch {

struct Periods {
  std::vector<Offset> places;  ///< Where the tiles lie once they have moved to their best repeats.
  std::vector<Offset> moves;   ///< How far the flaws moved each tile from its nearest repeat.
  /// A label for each tile. The pixels fix the tiles with one label against each other. Between labels they
  /// leave a whole number of periods open.
  std::vector<Index> groups;
};

/// Each link has a match and a list of repeats. The matches that are found are beyond doubt, and `places`
/// follows from those and the stage.
[[nodiscard]] Periods choose_periods(std::vector<Offset> places, std::span<const Link> links,
                                     std::span<const Match> matches,
                                     std::span<const std::vector<Repeat>> repeats);

}  // namespace subpix::stitch
