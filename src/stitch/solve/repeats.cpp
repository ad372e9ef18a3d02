#include "stitch/solve/repeats.h"

#include <algorithm>
#include <cmath>

namespace subpix::stitch {
namespace {

/// A shift that the flaws alone locate has about this variance on each axis, in square pixels.
constexpr float kFlawsVariance = 0.09F;

bool has_match(const RepeatingSeam& seam) {
  return seam.nearest.found;
}

/// Whether the step that a seam expects lies so far from its nearest repeat that a nearer one must be
/// missing, as it is if its overlap is too thin.
bool lacks_a_repeat(const RepeatingSeam& seam) {
  constexpr double kFurthest = 0.75;  // No point lies this many periods from all points of a square lattice.
  const double miss = length(seam.nearest.shift - seam.expected);
  return std::ranges::any_of(seam.repeats, [&](const Repeat& repeat) {
    const double period = length(repeat.shift - seam.nearest.shift);
    return period >= kSameRepeat && miss > kFurthest * period;
  });
}

/// Repeats picked at random close fewer than half of their loops, so several that all close are no chance.
bool close_their_loops(Index tiles, std::span<const RepeatingSeam> seams, std::vector<Edge> edges) {
  constexpr Index kLeastLoops = 5;
  // The largest residual of a closed loop, in pixels. A wrong repeat leaves a quarter of a period on each of
  // a loop's four sides.
  constexpr double kClosed = 0.75;
  const Index decided_loops = Network(tiles, edges).loops();
  const std::size_t decided = edges.size();
  for (const RepeatingSeam& seam : seams) {
    if (has_match(seam)) edges.push_back({seam.link.first, seam.link.second, seam.nearest.shift});
  }
  Network network(tiles, std::move(edges));
  if (network.loops() < decided_loops + kLeastLoops) return false;
  network.solve();
  return std::ranges::all_of(std::span(network.edges).subspan(decided),
                             [&](const Edge& edge) { return length(network.residual(edge)) < kClosed; });
}

/// The RMS distance of the matches from the expected steps, on each axis. At least one must be found.
Offset usual_miss(std::span<const RepeatingSeam> seams) {
  Offset squares;
  for (const RepeatingSeam& seam : seams) {
    const Offset miss = seam.nearest.shift - seam.expected;
    if (has_match(seam)) squares = squares + miss * miss;
  }
  const auto count = static_cast<double>(std::ranges::count_if(seams, has_match));
  return {std::sqrt(squares.down / count), std::sqrt(squares.across / count)};
}

}  // namespace

bool may_repeat(const Match& match) {
  constexpr double kLeastScore = 0.5;
  constexpr double kLeastSignificance = 7;  // Chance seldom reaches 5 in a strip.
  return !match.found && match.score > kLeastScore && match.significance > kLeastSignificance;
}

const Repeat& nearest_repeat(std::span<const Repeat> repeats, Offset shift) {
  return *std::ranges::min_element(repeats, {},
                                   [&](const Repeat& repeat) { return length(repeat.shift - shift); });
}

bool is_precise(const Match& match) {
  return match.covariance.down + match.covariance.across < kFlawsVariance;
}

bool confirms(const Match& match, const Repeat& repeat) {
  constexpr double kFlawsReach = 0.75;  // The flaws seldom err by more than this many pixels.
  // The determinant of a covariance over its squared trace, below which a match lies on a ridge.
  constexpr float kRidge = 0.1F;
  if (!match.found || !is_precise(match) || length(match.shift - repeat.shift) >= kSameRepeat) return false;
  // A ripple on a ridge can look precise, so there the flaws must agree.
  const float trace = match.covariance.down + match.covariance.across;
  return match.covariance.determinant() > kRidge * trace * trace ||
         length(match.shift - repeat.of_flaws) < kFlawsReach;
}

Match match_of_flaws(const Repeat& repeat, Match searched) {
  searched.found = true;
  searched.shift = repeat.shift;
  searched.covariance = {kFlawsVariance, kFlawsVariance, 0};
  searched.score = std::min(repeat.score, 1.0);
  return searched;
}

void judge_nearest_repeats(Index tiles, std::span<RepeatingSeam> seams, std::vector<Edge> decided) {
  constexpr double kFurther = 1.4;
  constexpr double kDoubt = 1;  // The expected step is itself uncertain by this many pixels.
  constexpr double kSigmas = 3.5;
  constexpr double kLeastPixels = 3;
  for (RepeatingSeam& seam : seams) seam.nearest.found &= !lacks_a_repeat(seam);
  if (std::ranges::none_of(seams, has_match)) return;
  // A tile that is a whole period off closes its loops too. So a repeat counts only if the next one lies well
  // further from the expected step.
  if (close_their_loops(tiles, seams, std::move(decided))) {
    for (RepeatingSeam& seam : seams) {
      const double reach = kFurther * length(seam.nearest.shift - seam.expected) + kDoubt;
      seam.nearest.found &= std::ranges::count_if(seam.repeats, [&](const Repeat& repeat) {
                              return length(repeat.shift - seam.expected) < reach;
                            }) <= 1;
    }
    return;
  }

  // Without that evidence, a repeat must be alone among the places that the stage could have reached. If its
  // misses were as long as the period, the nearest repeats would lie anywhere within half a period, and those
  // places would hold rivals.
  const Offset usual_reach = larger(kSigmas * usual_miss(seams), {kLeastPixels, kLeastPixels});
  for (RepeatingSeam& seam : seams) {
    const auto is_reachable = [&](Offset shift) {
      return within(shift - seam.expected, larger(usual_reach, seam.tolerance));
    };
    seam.nearest.found &= is_reachable(seam.nearest.shift) &&
                          std::ranges::count_if(seam.repeats, is_reachable, &Repeat::shift) <= 1;
  }
  if (3 * std::ranges::count_if(seams, has_match) >= 2 * std::ssize(seams)) return;
  for (RepeatingSeam& seam : seams) seam.nearest.found = false;
}

}  // namespace subpix::stitch
