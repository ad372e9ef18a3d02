// From the shifts of seams to the positions of tiles, by least squares over all of them at once.
#pragma once

#include <span>
#include <vector>

#include "stitch/match/match.h"
#include "stitch/solve/stage.h"

namespace subpix::stitch {

struct Solution {
  std::vector<Offset> places;
  std::vector<Index> groups;  ///< For each tile, the first of the tiles that matches join it to.
  Index loops = 0;            ///< The number of independent loops among the matches.
  double scatter = 0;         ///< How far shifts disagree around those loops, in pixels on each axis.

  [[nodiscard]] Offset shift(const Link& link) const { return places[link.second] - places[link.first]; }
};

/// Returns the indices of the matches that the others contradict. There is one match for each link.
[[nodiscard]] std::vector<std::size_t> contradicted(Index tiles, std::span<const Link> links,
                                                    std::span<const Match> matches, const Stage& stage);

/// The matches that lie far from the stage's step, and that no loop of matches confirms.
struct Strays {
  /// Tiles lie around these which the stage places otherwise, or nothing near them has matched at all.
  std::vector<std::size_t> outvoted;
  /// These are all that joins two parts of the scan, as in a single row.
  std::vector<std::size_t> unchecked;
};
[[nodiscard]] Strays find_strays(Index tiles, std::span<const Link> links, std::span<const Match> matches,
                                 const Stage& stage);

/// Matches shape each group, weighted by their covariance. The stage model then places the groups, and has no
/// say within one.
[[nodiscard]] Solution solve(Index tiles, std::span<const Link> links, std::span<const Match> matches,
                             const Stage& stage);

}  // namespace subpix::stitch
