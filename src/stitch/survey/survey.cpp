#include "stitch/survey/survey.h"

#include <algorithm>
#include <numbers>

#include "core/median.h"

namespace subpix::stitch {
namespace {

constexpr double kUsualOverlap = 10;  // The overlap that is assumed if none is stated, in percent.
// The least reach of a search, as a share of a tile. MIST allows the same.
constexpr double kLeastReach = 0.03;

/// Reorders the links so that any first few are spread over the scan. They begin at its middle, where
/// specimens lie.
std::vector<Link> spread_out(const std::vector<Link>& links) {
  std::vector<std::pair<double, std::size_t>> keys;
  for (std::size_t i = 0; i < links.size(); ++i) {
    const double turns =
        (static_cast<double>(i) - static_cast<double>(links.size() >> 1U)) * std::numbers::phi;
    keys.emplace_back(turns - std::floor(turns), i);
  }
  std::ranges::sort(keys);
  std::vector<Link> order(links.size());
  std::ranges::transform(keys, order.begin(), [&](const auto& key) { return links[key.second]; });
  return order;
}

bool points_alike(Offset a, Offset b) {
  constexpr double kCosine = 0.94;  // The cosine of 20 degrees.
  return a.down * b.down + a.across * b.across > kCosine * length(a) * length(b);
}

Offset median_of(const std::vector<Offset>& offsets) {
  Offset middle;
  for (const int axis : {0, 1}) {
    std::vector<double> values(offsets.size());
    std::ranges::transform(offsets, values.begin(), [&](const Offset& offset) { return part(offset, axis); });
    part(middle, axis) = median(values);
  }
  return middle;
}

}  // namespace

Rect side_shifts(Size tile, Offset direction, int slice, int slices) {
  constexpr double kDepth = 0.32;
  constexpr double kSideways = 0.25;
  const int axis = main_axis(direction);
  Offset centre;
  Offset reach{kSideways, kSideways};
  part(centre, axis) = std::copysign(1 - kDepth * (slice + 0.5) / slices, part(direction, axis));
  part(reach, axis) = kDepth / 2 / slices;
  return shifts_around(centre * extent(tile), reach * extent(tile));
}

Survey::Survey(Searcher& searcher, const StitchOptions& options)
    : searcher_(searcher), layout_(searcher.layout()), options_(options), axes_(assumed_axes()) {
  for (const Link& link : layout_.nearest()) axis_samples_.at(link.axis()).links.push_back(link);
  for (AxisSample& axis_sample : axis_samples_) axis_sample.links = spread_out(axis_sample.links);
}

bool Survey::stated(int axis) const {
  return !layout_.is_grid() || (axis == 0 ? options_.overlap_down : options_.overlap_across).has_value();
}

Axes Survey::assumed_axes() const {
  if (!layout_.is_grid()) return {};
  const Offset tile = extent(layout_.usual_size());
  return {{{tile.down * (1 - options_.overlap_down.value_or(kUsualOverlap) / 100), 0},
           {0, tile.across * (1 - options_.overlap_across.value_or(kUsualOverlap) / 100)}}};
}

/// Whether a shift goes against what the layout and the options say.
bool Survey::surprising(const Link& link, Offset shift) const {
  const Offset assumed = layout_.step(link, assumed_axes());
  return stated(link.axis()) ? !within(shift - assumed, layout_.agreement()) : !points_alike(shift, assumed);
}

/// Whether a shift is surprising, or is one that few grids have: aslant, or with an overlap of over a third.
bool Survey::is_unusual(const Link& link, Offset shift) const {
  if (stated(link.axis())) return surprising(link, shift);
  const Offset tile = extent(layout_.size(link.first));
  const int along = link.axis();
  return 3 * part(shift, along) < 2 * part(tile, along) ||
         std::abs(part(shift, 1 - along)) > kAgreement * part(tile, 1 - along);
}

/// Whether this many agreeing seams outvote the layout on one axis: three, or most of the few that there are.
bool Survey::has_quorum(int axis, std::size_t seams) const {
  constexpr std::size_t kTinyScan = 7;  // A grid of 2x3 has this many seams.
  const AxisSample& own = axis_samples_.at(axis);
  const AxisSample& other = axis_samples_.at(1 - axis);
  const std::size_t all = own.links.size() + other.links.size();
  return seams >= kQuorum || 2 * seams > own.links.size() ||
         (seams > 0 && all <= kTinyScan && 2 * (seams + other.agreeing.size()) > all);
}

/// Searches the links, and keeps a surprising match only if it is strong and has no rival. A repeat of a
/// pattern, or a faint likeness of unrelated tiles, must not overrule the layout.
std::vector<Match> Survey::search(std::span<const Link> links, const Boxes& boxes) const {
  constexpr double kLeastScore = 0.4;
  std::vector<Match> matches = strongest_matches(searcher_, links, boxes);
  for (std::size_t i = 0; i < links.size(); ++i) {
    Match& match = matches[i];
    if (surprising(links[i], match.shift))
      match.found &= match.strong() && match.score > kLeastScore && !match.contested;
  }
  return matches;
}

/// Tries the eight ways to flip and swap the axes, and returns the one under which the most agreeing matches
/// point the right way.
Axes Survey::voted_orientation() const {
  Axes best;
  Index most = -1;
  for (unsigned way = 0; way < 8; ++way) {
    const Offset signs{(way & 1U) != 0 ? -1.0 : 1.0, (way & 2U) != 0 ? -1.0 : 1.0};
    Axes axes{{Offset{1, 0} * signs, Offset{0, 1} * signs}};
    if ((way & 4U) != 0) std::swap(axes.unit[0], axes.unit[1]);
    Index votes = 0;
    for (const AxisSample& axis_sample : axis_samples_) {
      votes += std::ranges::count_if(axis_sample.agreeing, [&](std::size_t i) {
        return points_alike(axes(axis_sample.links[i].step), axis_sample.matches[i].shift);
      });
    }
    if (votes > most) {
      most = votes;
      best = axes;
    }
  }
  return best;
}

/// Sets one axis from the largest set of matches that agree on it.
void Survey::fit_axis(int axis) {
  // One match among many tries may be chance, unless it is this far above the threshold. A surprising one
  // must be twice as far.
  constexpr double kStrengthAlone = 1.25;
  AxisSample& own = axis_samples_.at(axis);
  const auto unit_of = [&](std::size_t i) {
    const Offset step = own.links[i].step;
    const Offset shift = own.matches[i].shift;
    return 1 / part(step, axis) *
           (shift - layout_.surplus(own.links[i], shift) - part(step, 1 - axis) * axes_.unit[1 - axis]);
  };
  const auto miss = [&](std::size_t i, Offset unit) {
    return part(own.links[i].step, axis) * (unit_of(i) - unit);
  };

  std::vector<std::size_t> best;
  double best_strength = 0;
  for (std::size_t seed = 0; seed < own.matches.size(); ++seed) {
    if (!own.matches[seed].found) continue;
    std::vector<std::size_t> members;
    double strength = 0;
    for (std::size_t i = 0; i < own.matches.size(); ++i) {
      if (!own.matches[i].found || !within(miss(i, unit_of(seed)), layout_.agreement())) continue;
      members.push_back(i);
      strength += std::min(own.matches[i].strength(), kAmpleStrength);
    }
    const double needed = kStrengthAlone * (surprising(own.links[seed], own.matches[seed].shift) ? 2 : 1);
    if (is_unusual(own.links[seed], own.matches[seed].shift) && !has_quorum(axis, members.size())) continue;
    if (strength > needed && std::pair(members.size(), strength) > std::pair(best.size(), best_strength)) {
      best = members;
      best_strength = strength;
    }
  }
  own.agreeing = best;
  own.strength = best_strength;
  own.scatter = {};
  own.adopted = !best.empty() && (layout_.is_grid() || has_quorum(axis, best.size()));
  if (!own.adopted) return;
  std::vector<Offset> units(best.size());
  std::ranges::transform(best, units.begin(), unit_of);
  axes_.unit[axis] = median_of(units);
  for (const std::size_t i : best) {
    const Offset off = miss(i, axes_.unit[axis]);
    own.scatter = larger(own.scatter, {std::abs(off.down), std::abs(off.across)});
  }
}

void Survey::fit_axes() {
  for (const int axis : {0, 1}) fit_axis(axis);
  const Axes oriented = axes_ = voted_orientation();
  const Axes assumed = assumed_axes();
  for (const int axis : {0, 1})
    axes_.unit[axis] = length(assumed.unit[main_axis(oriented.unit[axis])]) * oriented.unit[axis];
  // Each axis is set twice, since a slanting step's share along one axis depends on the other.
  for (const int axis : {0, 1, 0, 1}) fit_axis(axis);

  // An axis that nothing shows is most likely like the other: the same overlap, or the same scale.
  for (const int axis : {0, 1}) {
    if (axis_samples_.at(axis).adopted || !axis_samples_.at(1 - axis).adopted ||
        (layout_.is_grid() && stated(axis)))
      continue;
    const Offset tile = extent(layout_.usual_size());
    const Offset other = axes_.unit[1 - axis];
    const double aspect =
        layout_.is_grid() ? part(tile, 1 - main_axis(other)) / part(tile, main_axis(other)) : 1;
    axes_.unit[axis] = aspect * length(other) * oriented.unit[axis];
  }
}

void Survey::try_more(int axis, Index count) {
  AxisSample& own = axis_samples_.at(axis);
  const std::size_t first = own.matches.size();
  const std::span<const Link> links = std::span(own.links).subspan(first, count);
  const Size tile = layout_.usual_size();
  const auto likely = [&](const Link& link) {
    return stated(axis) ? shifts_around(step(link), layout_.agreement()) : side_shifts(tile, step(link));
  };
  // Only a periodic specimen matches on the opposite side too.
  const std::vector<Match> expected = search(links, [&](const Link& link) {
    return std::vector{likely(link), side_shifts(tile, -1.0 * step(link))};
  });
  own.matches.insert(own.matches.end(), expected.begin(), expected.end());
  fit_axes();
  if (own.agreeing.size() >= kQuorum) return;

  // A thin overlap is lost in the whole tile's spectrum, so each side's strips are searched as well.
  const std::vector<Match> anywhere = search(links, [&](const Link& link) {
    std::vector boxes{kAnywhere, side_shifts(tile, {0, 1}), side_shifts(tile, {0, -1}),
                      side_shifts(tile, {1, 0}), side_shifts(tile, {-1, 0})};
    if (stated(axis)) boxes.push_back(likely(link));
    // Among the repeats of a pattern a search favours the widest overlap, so each depth gets its own.
    constexpr int kSlices = 5;
    for (int slice = 0; slice < kSlices; ++slice)
      boxes.push_back(side_shifts(tile, step(link), slice, kSlices));
    return boxes;
  });
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (anywhere[i].significance >= expected[i].significance || !expected[i].found)
      own.matches[first + i] = anywhere[i];
  }
  fit_axes();
}

void Survey::sample(Index most) {
  constexpr Index kFirstRound = 4;
  for (const int axis : {1, 0}) {
    const AxisSample& axis_sample = axis_samples_.at(axis);
    while (axis_sample.agreeing.size() < kQuorum) {
      const Index tried = std::ssize(axis_sample.matches);
      const Index count =
          std::min(std::max(tried, kFirstRound), std::min(most, std::ssize(axis_sample.links)) - tried);
      if (count <= 0) break;
      try_more(axis, count);
    }
  }
}

bool Survey::retract(std::span<const Link> links, std::span<const Match> matches) {
  bool any = false;
  for (const int axis : {0, 1}) {
    AxisSample& axis_sample = axis_samples_.at(axis);
    if (!axis_sample.adopted) continue;
    std::size_t seams = 0;
    for (std::size_t i = 0; i < links.size(); ++i) {
      seams += static_cast<std::size_t>(matches[i].found && links[i].axis() == axis &&
                                        within(matches[i].shift - step(links[i]), layout_.agreement()));
    }
    const Link& witness = axis_sample.links[axis_sample.agreeing.front()];
    const bool needs_quorum = !layout_.is_grid() || is_unusual(witness, step(witness));
    if (needs_quorum ? has_quorum(axis, seams) : seams > 0) continue;
    for (Match& match : axis_sample.matches) match.found = false;
    any = true;
  }
  if (any) fit_axes();
  return any;
}

std::pair<Index, Index> Survey::repeating_and_clear(int axis) const {
  constexpr double kLeastScore = 0.5;
  Index clear = 0;
  Index repeating = 0;
  for (const Match& match : axis_samples_.at(axis).matches) {
    if (!(match.significance > kStrong * match.threshold && match.score > kLeastScore)) continue;
    ++(match.contested && !(match.found && match.unique) ? repeating : clear);
  }
  return {repeating, clear};
}

bool Survey::is_ambiguous(int axis) const {
  const auto [repeating, clear] = repeating_and_clear(axis);
  return !stated(axis) && repeating > clear;
}

bool Survey::saw_repeats() const {
  const auto [down, clear_down] = repeating_and_clear(0);
  const auto [across, clear_across] = repeating_and_clear(1);
  return down + across > std::min<Index>(clear_down + clear_across, 1);
}

SurveyResult Survey::result() const {
  const bool scaled = !layout_.is_grid() && (axis_samples_[0].adopted || axis_samples_[1].adopted);
  return {orientation_of(axes_), scaled ? (length(axes_.unit[0]) + length(axes_.unit[1])) / 2 : kNan};
}

double Survey::success() const {
  const std::size_t tried = axis_samples_[0].matches.size() + axis_samples_[1].matches.size();
  return tried == 0 ? kAmpleStrength
                    : (axis_samples_[0].strength + axis_samples_[1].strength) / static_cast<double>(tried);
}

bool Survey::looks_sharp() const {
  constexpr double kClean = 0.8;  // The least correlation of a pair that noise does not trouble.
  std::vector<double> scores;
  for (const AxisSample& axis_sample : axis_samples_) {
    for (const Match& match : axis_sample.matches)
      scores.push_back(match.significance > match.threshold ? match.score : 0);
  }
  return !scores.empty() && median(scores) > kClean;
}

Offset Survey::reach() const {
  if (options_.search) return {*options_.search, *options_.search};
  constexpr double kLeastPixels = 8;
  Offset reach = larger(kLeastReach * extent(layout_.usual_size()), {kLeastPixels, kLeastPixels});
  for (const AxisSample& own : axis_samples_) {
    reach = larger(reach, 2 * own.scatter);
    if (own.agreeing.size() < std::min(kQuorum, own.links.size())) reach = larger(reach, layout_.agreement());
  }
  return reach;
}

}  // namespace subpix::stitch
