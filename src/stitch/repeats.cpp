#include "stitch/repeats.h"

#include <algorithm>
#include <numeric>

namespace subpix::stitch {
namespace {

/// Whether a match is one of the seam's repeats, and no lesser peak between them.
bool is_repeat(const Match& match, const RepeatingSeam& seam) {
  constexpr double kSlack = 0.02;  // correlation
  return match.strong() && 1 - match.score < 2 * (1 - seam.score) + kSlack;
}

/// The RMS distance of the nearest repeats from the expected steps, on each axis. Searches widen until they
/// hold one.
Offset usual_miss(Searcher& searcher, std::span<const RepeatingSeam> seams, Offset reach) {
  constexpr double kGrowth = 1.5;
  std::vector<std::size_t> open(seams.size());
  std::iota(open.begin(), open.end(), 0);
  Offset squares;
  for (double radius = 2; !open.empty() && radius < kGrowth * std::max(reach.down, reach.across);
       radius *= kGrowth) {
    std::vector<Query> queries(open.size());
    std::ranges::transform(open, queries.begin(), [&](std::size_t i) {
      return Query{seams[i].link.first, seams[i].link.second,
                   shifts_around(seams[i].expected, {radius, radius})};
    });
    const std::vector<Match> found = find_matches(searcher, queries, Decoys::none, 0);
    std::vector<std::size_t> left;
    for (std::size_t k = 0; k < open.size(); ++k) {
      const Offset miss = found[k].shift - seams[open[k]].expected;
      if (is_repeat(found[k], seams[open[k]])) {
        squares = squares + miss * miss;
      } else {
        left.push_back(open[k]);
      }
    }
    open = std::move(left);
  }
  if (open.size() == seams.size()) return reach;
  const auto count = static_cast<double>(seams.size() - open.size());
  return {std::sqrt(squares.down / count), std::sqrt(squares.across / count)};
}

}  // namespace

bool may_repeat(const Match& match) {
  constexpr double kLeastScore = 0.5;
  constexpr double kLeastSignificance = 7;  // Chance seldom reaches 5 in a strip.
  return !match.found && match.score > kLeastScore && match.significance > kLeastSignificance;
}

// Every place that the stage could have reached is searched. If its misses were as long as the period, the
// nearest repeats would lie anywhere within half a period, and that search would hold rivals.
std::vector<Match> nearest_repeats(Searcher& searcher, std::span<const RepeatingSeam> seams, Offset reach) {
  constexpr double kSigmas = 3.5;
  constexpr double kLeastPixels = 3;
  const Offset miss = usual_miss(searcher, seams, reach);
  std::vector<Query> queries(seams.size());
  std::ranges::transform(seams, queries.begin(), [&](const RepeatingSeam& seam) {
    const Offset radius{std::max({kSigmas * miss.down, seam.tolerance.down, kLeastPixels}),
                        std::max({kSigmas * miss.across, seam.tolerance.across, kLeastPixels})};
    return Query{seam.link.first, seam.link.second, shifts_around(seam.expected, radius)};
  });
  std::vector<Match> matches = find_matches(searcher, queries, Decoys::none, 0);
  for (std::size_t k = 0; k < seams.size(); ++k) matches[k].found = is_repeat(matches[k], seams[k]);
  if (3 * std::ranges::count_if(matches, &Match::found) < 2 * std::ssize(matches)) {
    for (Match& match : matches) match.found = false;
  }
  return matches;
}

}  // namespace subpix::stitch
