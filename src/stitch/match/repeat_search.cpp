#include "stitch/match/repeat_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "core/median.h"
#include "stitch/match/flaws.h"
#include "stitch/match/searcher.h"
#include "stitch/match/strips.h"

namespace subpix::stitch {
namespace {

/// Returns the summits that are about as high as the highest near `expected`, nearest first.
std::vector<Summit> summits_of(const Correlations& pattern, Offset expected) {
  constexpr double kLeastShare = 0.7;
  constexpr double kSlack = 0.15;
  constexpr double kRipple = 6;  // Summits within this many pixels are ripples on one peak.
  constexpr std::size_t kMost = 100;
  std::vector<Summit> summits = pattern.summits();
  if (summits.empty()) return {};
  const double best = std::min(summits.front().height, 1.0);
  const double least = std::max(kLeastShare * best, best - 2 * (1 - best) - kSlack);
  std::vector<Summit> distinct;
  for (const Summit& summit : summits) {
    const auto is_near = [&](const Summit& other) {
      return length(other.shift() - summit.shift()) < kRipple;
    };
    if (summit.height >= least && std::ranges::none_of(distinct, is_near)) distinct.push_back(summit);
  }
  summits = std::move(distinct);
  std::ranges::stable_sort(summits, {},
                           [&](const Summit& summit) { return length(summit.shift() - expected); });
  summits.resize(std::min(summits.size(), kMost));
  return summits;
}

/// Returns a step after which the pattern repeats, or nothing if no two summits are significant and nearly
/// equal. A step of nearly whole pixels is best, since the pattern is then sampled alike at both ends. It
/// should also run along the seam, and not along the seam's `axis`, so that both tiles hold both of its ends.
std::optional<Pixel> period_of(const Correlations& pattern, std::vector<Summit> summits, Offset reach,
                               int axis) {
  constexpr double kSlack = 0.1;
  constexpr double kLeastSignificance = 6;
  // A shorter step would predict a flaw from the flaw itself.
  constexpr double kShortest = 8;
  // A step this many pixels longer is as bad as one that misses whole pixels by a whole one.
  constexpr double kLong = 200;
  constexpr double kAslant = 20;  // The same, for pixels across the seam.

  if (summits.empty()) return {};
  const double best = std::min(std::ranges::max(summits, {}, &Summit::height).height, 1.0);
  std::erase_if(summits, [&](const Summit& summit) { return 1 - summit.height > 2 * (1 - best) + kSlack; });
  const auto is_significant = [&](const Summit& summit) {
    return pattern.significance(summit.at) > kLeastSignificance;
  };
  const auto origin = std::ranges::find_if(summits, is_significant);
  std::optional<Pixel> period;
  double least = kInfinity;
  for (auto other = origin; other != summits.end(); ++other) {
    const Offset step = other->shift() - origin->shift();
    const Pixel rounded{std::lround(step.down), std::lround(step.across)};
    const double cost = length(step - extent({rounded.row, rounded.col})) + length(step) / kLong +
                        std::abs(part(step, axis)) / kAslant;
    if (length(step) < kShortest || !within(step, reach) || cost >= least || !is_significant(*other))
      continue;
    least = cost;
    period = rounded;
  }
  return period;
}

/// Returns the flaws' correlation at each summit, in standard deviations of chance. What the prediction
/// leaves of the pattern matches at every repeat, and so raises that deviation above the one of plain noise.
std::vector<double> evidence_at(const Correlations& flaws, const Correlations& pattern,
                                std::span<const Summit> summits) {
  constexpr double kGrain = 12;  // The pixels in one independent sample of band-passed noise.
  constexpr double kSigmasPerMedian = 1.4826;
  constexpr std::size_t kEnough = 5;
  // Flaws below this share of the pattern's contrast may be the prediction's own error, so they count less.
  constexpr double kFaintest = 0.005;

  const double trust = flaws.variance() / (flaws.variance() + kFaintest * kFaintest * pattern.variance());
  std::vector<double> evidence(summits.size());
  std::vector<double> sizes(summits.size());
  for (std::size_t k = 0; k < summits.size(); ++k) {
    const Summit& summit = summits[k];
    evidence[k] = trust * flaws.beside(summit.at, summit.fraction) *
                  std::sqrt(static_cast<double>(flaws.shared(summit.at).area()) / kGrain);
    sizes[k] = std::abs(evidence[k]);
  }
  const double scale = summits.size() < kEnough ? 1 : std::max(kSigmasPerMedian * median(sizes), 1.0);
  for (double& value : evidence) value /= scale;
  return evidence;
}

/// Where the repeats around a shift are sought. The areas are empty if the shifts are.
struct RepeatSearch {
  RepeatSearch(Size first, Size second, Offset expected) {
    // Repeats are sought within this share of a tile, up to this many pixels.
    constexpr double kShare = 0.3;
    constexpr double kFurthest = 192;
    constexpr Index kLeastOverlap = 8;

    const Offset side = extent(first);
    reach = {std::min(kShare * side.down, kFurthest), std::min(kShare * side.across, kFurthest)};
    shifts = overlap(shifts_around(expected, reach), overlapping_lags(first, second, kLeastOverlap));
    if (shifts.empty()) return;
    const Size swept{shifts.rows - 1, shifts.cols - 1};
    areas = {
        overlap(whole(first), {shifts.row, shifts.col, second.rows + swept.rows, second.cols + swept.cols}),
        overlap(whole(second), {1 - shifts.end_row(), 1 - shifts.end_col(), first.rows + swept.rows,
                                first.cols + swept.cols})};
    const Size margin{std::lround(reach.down), std::lround(reach.across)};
    with_margins = {overlap(whole(first), grown(areas[0], margin.rows, margin.cols)),
                    overlap(whole(second), grown(areas[1], margin.rows, margin.cols))};
  }

  Offset reach;
  Rect shifts;
  std::array<Rect, 2> areas{};         ///< The part of each tile that can overlap the other.
  std::array<Rect, 2> with_margins{};  ///< Those parts, and the pixels from which they are predicted.
};

}  // namespace

Index bytes_to_weigh_repeats(Size first, Size second, Offset expected) {
  // Each area has a plane for its pattern, one for its flaws, and energies in double precision.
  constexpr Index kAreaPlanes = 4;
  // These are the swept strip, its two padded patches, the transform's scratch and the correlations.
  constexpr Index kSweptPlanes = 6;
  const auto [reach, shifts, areas, with_margins] = RepeatSearch(first, second, expected);
  const Index swept = (areas[1].rows + shifts.rows) * (areas[1].cols + shifts.cols);
  return Index{sizeof(float)} * (with_margins[0].area() + with_margins[1].area() +
                                 kAreaPlanes * (areas[0].area() + areas[1].area()) + kSweptPlanes * swept);
}

std::vector<Repeat> weigh_repeats(const ImageSource& first, const ImageSource& second, Offset expected) {
  constexpr double kPlenty = 5;

  const auto [reach, shifts, areas, with_margins] =
      RepeatSearch(first.info().size, second.info().size, expected);
  if (shifts.empty()) return {};
  const std::array strips{read_strip(first, with_margins[0]), read_strip(second, with_margins[1])};

  const Correlations pattern(strips[0].band_passed(areas[0]), strips[1].band_passed(areas[1]), shifts);
  std::vector<Summit> summits = summits_of(pattern, expected);
  // What is fixed to the sensor matches at no shift, and is no flaw of the specimen.
  std::erase_if(summits, [](const Summit& summit) { return is_sensor_shift(summit.at); });
  const std::optional<Pixel> period = period_of(pattern, summits, reach, main_axis(expected));
  if (!period) return {};

  const Correlations flaws = correlate_flaws(strips, areas, *period, shifts);
  const std::vector<double> evidence = evidence_at(flaws, pattern, summits);
  std::vector<Repeat> repeats;
  repeats.reserve(summits.size());
  for (std::size_t k = 0; k < summits.size(); ++k) {
    repeats.push_back({summits[k].shift(), evidence[k],
                       evidence[k] > kPlenty && flaws.significance(summits[k].at) > kPlenty});
  }
  return repeats;
}

}  // namespace subpix::stitch
