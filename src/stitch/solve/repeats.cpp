#include "stitch/solve/repeats.h"

#include <algorithm>
#include <numeric>

#include "stitch/solve/network.h"

namespace subpix::stitch {
namespace {

/// Searches within radius(k) of the step that seam k expects. A match counts as found only if it is one of
/// the seam's repeats, and no lesser peak between them.
std::vector<Match> find_repeats(Searcher& searcher, std::span<const RepeatingSeam> seams,
                                const std::function<Offset(std::size_t)>& radius) {
  constexpr double kSlack = 0.02;  // A repeat may correlate this much worse than the rule below allows.
  std::vector<Query> queries(seams.size());
  for (std::size_t k = 0; k < seams.size(); ++k)
    queries[k] = {seams[k].link.first, seams[k].link.second, shifts_around(seams[k].expected, radius(k))};
  std::vector<Match> matches = find_matches(searcher, queries, Decoys::none, 0);
  for (std::size_t k = 0; k < seams.size(); ++k)
    matches[k].found = matches[k].strong() && 1 - matches[k].score < 2 * (1 - seams[k].score) + kSlack;
  return matches;
}

/// Widens each seam's search until it holds a repeat.
std::vector<Match> find_nearest(Searcher& searcher, std::span<const RepeatingSeam> seams, Offset reach) {
  constexpr double kGrowth = 1.4;
  std::vector<Match> nearest(seams.size());
  std::vector<std::size_t> open(seams.size());
  std::iota(open.begin(), open.end(), 0);
  double radius = 2;
  while (!open.empty() && radius < kGrowth * std::max(reach.down, reach.across)) {
    std::vector<RepeatingSeam> left(open.size());
    std::ranges::transform(open, left.begin(), [&](std::size_t i) { return seams[i]; });
    const auto found = find_repeats(searcher, left, [&](std::size_t) { return Offset{radius, radius}; });
    for (std::size_t k = 0; k < open.size(); ++k) {
      if (found[k].found) nearest[open[k]] = found[k];
    }
    std::erase_if(open, [&](std::size_t i) { return nearest[i].found; });
    radius *= kGrowth;
  }
  return nearest;
}

/// Repeats picked at random close fewer than half of their loops, so several that all close are no chance.
bool close_their_loops(Index tiles, std::span<const RepeatingSeam> seams, std::span<const Match> matches) {
  constexpr Index kLeastLoops = 5;
  // The largest residual of a closed loop, in pixels. A wrong repeat leaves a quarter of a period on each of
  // a loop's four sides.
  constexpr double kClosed = 0.75;
  std::vector<Edge> edges;
  for (std::size_t k = 0; k < seams.size(); ++k) {
    if (matches[k].found) edges.push_back({seams[k].link.first, seams[k].link.second, matches[k].shift});
  }
  Network network(tiles, std::move(edges));
  if (network.loops() < kLeastLoops) return false;
  network.solve();
  return std::ranges::all_of(network.edges,
                             [&](const Edge& edge) { return length(network.residual(edge)) < kClosed; });
}

/// A tile that is a whole period off closes its loops too. So a repeat counts only if the next one lies well
/// further from the expected step.
void drop_close_calls(Searcher& searcher, std::span<const RepeatingSeam> seams, std::span<Match> nearest) {
  constexpr double kFurther = 1.4;
  const std::vector<Match> wider = find_repeats(searcher, seams, [&](std::size_t k) {
    const Offset miss = nearest[k].found ? nearest[k].shift - seams[k].expected : Offset{};
    return larger(kFurther * Offset{std::abs(miss.down), std::abs(miss.across)}, {2, 2});
  });
  for (std::size_t k = 0; k < seams.size(); ++k) nearest[k].found &= wider[k].found;
}

/// The RMS distance of the matches from the expected steps, on each axis. At least one must be found.
Offset usual_miss(std::span<const RepeatingSeam> seams, std::span<const Match> matches) {
  Offset squares;
  for (std::size_t k = 0; k < seams.size(); ++k) {
    const Offset miss = matches[k].shift - seams[k].expected;
    if (matches[k].found) squares = squares + miss * miss;
  }
  const auto count = static_cast<double>(std::ranges::count_if(matches, &Match::found));
  return {std::sqrt(squares.down / count), std::sqrt(squares.across / count)};
}

}  // namespace

bool may_repeat(const Match& match) {
  constexpr double kLeastScore = 0.5;
  constexpr double kLeastSignificance = 7;  // Chance seldom reaches 5 in a strip.
  return !match.found && match.score > kLeastScore && match.significance > kLeastSignificance;
}

std::vector<Match> nearest_repeats(Searcher& searcher, std::span<const RepeatingSeam> seams, Offset reach) {
  constexpr double kSigmas = 3.5;
  constexpr double kLeastPixels = 3;
  std::vector<Match> nearest = find_nearest(searcher, seams, reach);
  if (std::ranges::none_of(nearest, &Match::found)) return nearest;
  if (close_their_loops(searcher.layout().count(), seams, nearest)) {
    drop_close_calls(searcher, seams, nearest);
    return nearest;
  }

  // Without that evidence, every place that the stage could have reached is searched. If its misses were as
  // long as the period, the nearest repeats would lie anywhere within half a period, and this search would
  // hold rivals.
  const Offset miss = usual_miss(seams, nearest);
  std::vector<Match> matches = find_repeats(searcher, seams, [&](std::size_t k) {
    return larger(larger(kSigmas * miss, seams[k].tolerance), {kLeastPixels, kLeastPixels});
  });
  if (3 * std::ranges::count_if(matches, &Match::found) < 2 * std::ssize(matches)) {
    for (Match& match : matches) match.found = false;
  }
  return matches;
}

}  // namespace subpix::stitch
