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

constexpr double kRipple = 6;  ///< Summits within this many pixels are ripples on one peak.

/// The least correlation of a repeat, if the best one has the correlation `best`.
double least_height(double best) {
  constexpr double kLeastShare = 0.7;
  constexpr double kSlack = 0.15;
  best = std::min(best, 1.0);
  return std::max(kLeastShare * best, best - 2 * (1 - best) - kSlack);
}

/// Returns the summits that are about as high as the highest, with the nearest to `expected` first.
std::vector<Summit> summits_of(const Correlations& pattern, Offset expected) {
  constexpr std::size_t kMost = 100;
  std::vector<Summit> summits = pattern.summits();
  if (summits.empty()) return {};
  const double least = least_height(summits.front().height);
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

/// Returns a repeat for each of the pattern's summits, with the flaws' evidence for it.
std::vector<Repeat> weighed(const Correlations& flaws, const Correlations& pattern,
                            std::span<const Summit> summits) {
  constexpr double kGrain = 12;  // The pixels in one independent sample of band-passed noise.
  constexpr double kSigmasPerMedian = 1.4826;
  constexpr std::size_t kEnough = 5;
  // Flaws below this share of the pattern's contrast may be the prediction's own error, so they count less.
  constexpr double kFaintest = 0.005;
  // The prediction echoes noise one period to each side, which makes chance scatter this much more.
  constexpr double kLeastScatter = 1.4;
  constexpr double kPlenty = 5;
  constexpr double kLocating = 7;  // With this much evidence, the flaws' summit is good to about 0.3 px.

  const double trust = flaws.variance() / (flaws.variance() + kFaintest * kFaintest * pattern.variance());
  const auto height = [&](const Summit& summit) { return flaws.beside(summit.at, summit.fraction); };
  const auto root_samples = [&](const Summit& summit) {
    return std::sqrt(static_cast<double>(flaws.shared(summit.at).area()) / kGrain);
  };
  // What the prediction leaves of the pattern matches at every repeat. So the flaws must stand above the
  // usual repeat, by several times both its height and the repeats' scatter.
  double usual = 0;
  double scatter = kLeastScatter;
  const auto excess = [&](const Summit& summit) { return (height(summit) - usual) * root_samples(summit); };
  if (summits.size() >= kEnough) {
    std::vector<double> values(summits.size());
    std::ranges::transform(summits, values.begin(), height);
    usual = std::max(median(values), 0.0);
    std::ranges::transform(summits, values.begin(),
                           [&](const Summit& summit) { return std::abs(excess(summit)); });
    scatter = std::max(kSigmasPerMedian * median(values), kLeastScatter);
  }
  const auto sigmas = [&](const Summit& summit) {
    return trust * excess(summit) / std::max(scatter, usual * root_samples(summit));
  };
  std::vector<Summit> own = flaws.summits();
  const auto repeat_at = [&](const Summit& summit) {
    const double evidence = sigmas(summit);
    const auto close_by = std::ranges::find_if(own, [&](const Summit& other) {
      return within(other.shift() - summit.shift(), {kRipple / 2, kRipple / 2});
    });
    return Repeat{.shift = summit.shift(),
                  .score = pattern.beside(summit.at, summit.fraction),
                  .evidence = evidence,
                  .plentiful = evidence > kPlenty && flaws.significance(summit.at) > kPlenty,
                  .of_flaws = close_by != own.end() ? close_by->shift() : Offset{kNan, kNan}};
  };
  std::vector<Repeat> repeats(summits.size());
  std::ranges::transform(summits, repeats.begin(), repeat_at);

  // A grating matches all along a ridge, whose summits are chance. The flaws' own summit shows where on it.
  const double least = least_height(std::ranges::max(summits, {}, &Summit::height).height);
  std::erase_if(own, [&](const Summit& summit) {
    return is_sensor_shift(summit.at) || pattern.beside(summit.at, summit.fraction) < least;
  });
  if (own.empty()) return repeats;
  Repeat best = repeat_at(std::ranges::max(own, {}, sigmas));
  best.located = best.plentiful && best.evidence > kLocating;
  if (!best.located) return repeats;
  std::erase_if(repeats, [&](const Repeat& other) { return length(other.shift - best.shift) < kRipple; });
  repeats.push_back(best);
  return repeats;
}

/// Where the repeats around a shift are sought. The areas are empty if the shifts are.
struct RepeatSearch {
  /// `first` and `second` are the pictures of two tiles, and the first tile has the size `tile`.
  RepeatSearch(Size tile, const Rect& first, const Rect& second, Offset expected) {
    // Repeats are sought within this share of a tile, up to this many pixels.
    constexpr double kShare = 0.3;
    constexpr double kFurthest = 192;
    constexpr Index kLeastOverlap = 8;

    const Offset side = extent(tile);
    reach = {std::min(kShare * side.down, kFurthest), std::min(kShare * side.across, kFurthest)};
    shifts = overlap(shifts_around(expected, reach), overlapping_shifts(first, second, kLeastOverlap));
    if (shifts.empty()) return;
    areas = overlapping_areas(first, second, shifts);
    const Size margin{std::lround(reach.down), std::lround(reach.across)};
    with_margins = {overlap(first, grown(areas[0], margin.rows, margin.cols)),
                    overlap(second, grown(areas[1], margin.rows, margin.cols))};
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
  const auto [reach, shifts, areas, with_margins] =
      RepeatSearch(first, whole(first), whole(second), expected);
  const Index swept = (areas[1].rows + shifts.rows) * (areas[1].cols + shifts.cols);
  return Index{sizeof(float)} * (with_margins[0].area() + with_margins[1].area() +
                                 kAreaPlanes * (areas[0].area() + areas[1].area()) + kSweptPlanes * swept);
}

std::vector<Repeat> weigh_repeats(const Picture& first, const Picture& second, Offset expected) {
  const auto [reach, shifts, areas, with_margins] =
      RepeatSearch(first.tile.info().size, first.area, second.area, expected);
  if (shifts.empty()) return {};
  const std::array strips{read_strip(first.tile, with_margins[0]), read_strip(second.tile, with_margins[1])};

  const Correlations pattern(strips[0].band_passed(areas[0]), strips[1].band_passed(areas[1]), shifts);
  std::vector<Summit> summits = summits_of(pattern, expected);
  // What is fixed to the sensor matches at no shift, and is no flaw of the specimen.
  std::erase_if(summits, [](const Summit& summit) { return is_sensor_shift(summit.at); });
  const std::optional<Pixel> period = period_of(pattern, summits, reach, main_axis(expected));
  if (!period) return {};
  return weighed(correlate_flaws(strips, areas, *period, shifts), pattern, summits);
}

}  // namespace subpix::stitch
