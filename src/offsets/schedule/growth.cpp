#include "offsets/schedule/growth.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/median.h"
#include "offsets/schedule/curvature.h"

namespace subpix::offsets {
namespace {

using Slope = std::optional<dsp::Vector>;

/// Van Leer's monotonised central limiter: the mean of two slopes, unless one of them crosses a step.
float limited(float before, float after) {
  if (before * after <= 0) return 0;
  return std::copysign(std::min({2 * std::fabs(before), 2 * std::fabs(after), std::fabs(before + after) / 2}),
                       before);
}

/// The change of both offsets along one axis, from neighbours that are about half a window apart.
dsp::Vector slope_along(const Estimates& estimates, Pixel place, bool downward) {
  const auto neighbour = [&](int along, int aside) {
    return downward ? estimates.neighbour(place, along, aside) : estimates.neighbour(place, aside, along);
  };
  // The median over three parallel lines outvotes a wrong match.
  const auto between = [&](int from, int to) -> Slope {
    std::array<float, 3> down{};
    std::array<float, 3> across{};
    std::size_t count = 0;
    for (int aside = -1; aside <= 1; ++aside) {
      const Estimate* first = estimates.find_sound(neighbour(from, aside));
      const Estimate* last = estimates.find_sound(neighbour(to, aside));
      if (first == nullptr || last == nullptr) continue;
      down[count] = last->offset().down - first->offset().down;
      across[count++] = last->offset().across - first->offset().across;
    }
    if (count == 0) return {};
    return 1 / longer(estimates.distance(neighbour(from, 0), neighbour(to, 0))) *
           dsp::Vector{median(std::span(down).first(count)), median(std::span(across).first(count))};
  };

  // A hole is bridged over this many neighbours to either side. Holes are often the shear margin itself.
  constexpr int kFarthest = 3;

  const Slope before = between(-1, 0);
  const Slope after = between(0, 1);
  if (before && after) return {limited(before->down, after->down), limited(before->across, after->across)};
  if (before || after) return before ? *before : *after;
  for (int span = 2; span <= 2 * kFarthest; ++span) {
    for (int from = std::max(-kFarthest, 1 - span); from < 0 && from + span <= kFarthest; ++from) {
      if (const Slope bridge = between(from, from + span)) return *bridge;
    }
  }
  for (const int from : {-2, 1}) {
    if (const Slope beside = between(from, from + 1)) return *beside;
  }
  return {};
}

/// A bound on how far gradient_around() would move a window's corners, in pixels. It is far quicker to find.
float most_corner_motion(const Estimates& estimates, Pixel place) {
  const dsp::Vector own = estimates.at(place).offset();
  float widest = 0;
  for (int i = -1; i <= 1; ++i) {
    for (int j = -1; j <= 1; ++j) {
      const Estimate* other = estimates.find_sound(estimates.neighbour(place, i, j));
      if (other == nullptr) return kInfinity;
      const dsp::Vector change = other->offset() - own;
      widest = std::max({widest, std::fabs(change.down), std::fabs(change.across)});
    }
  }
  // Two of the nine differ by up to twice that, and the corners lie half a window from the centre.
  const Size window = estimates.grid().window;
  const dsp::Vector apart = estimates.distance(place, estimates.neighbour(place, 1, 1));
  return widest *
         (static_cast<float>(window.rows) / apart.down + static_cast<float>(window.cols) / apart.across);
}

/// Limits the strain of a gradient, and leaves its rotation free.
Gradient bounded(const Gradient& g) {
  constexpr float kMostStrain = 0.3F;
  const dsp::Vector turn = turn_of(g);
  const float scale = std::sqrt(dot(turn, turn));
  const Gradient rigid = scale > 0 ? turning_by(1 / scale * turn) : Gradient{};
  Gradient out;
  for (const auto slope : {&Gradient::down_per_row, &Gradient::down_per_col, &Gradient::across_per_row,
                           &Gradient::across_per_col})
    out.*slope = clamped(g.*slope, rigid.*slope - kMostStrain, rigid.*slope + kMostStrain);
  return out;
}

/// Notes a start in the estimate. Returns false if the window has had one much like it, or has had its share.
bool is_new(Estimate& estimate, const Start& given, Size window) {
  // Starts must differ by this many pixels: in their offsets, which a search makes up for, and at the
  // corners.
  constexpr float kOffsetGrain = 4;
  constexpr float kCornerGrain = 1;

  const Shape& start = given.shape;
  const dsp::Vector down = change_over(start.gradient, {static_cast<float>(window.rows) / 2, 0});
  const dsp::Vector across = change_over(start.gradient, {0, static_cast<float>(window.cols) / 2});
  std::uint64_t hash = given.curved ? 1 : 0;
  for (const dsp::Vector grains :
       {1 / kOffsetGrain * start.at, 1 / kCornerGrain * down, 1 / kCornerGrain * across}) {
    for (const float grain : {grains.down, grains.across})
      hash = (hash + static_cast<std::uint64_t>(std::llrint(grain))) * 0x9E3779B97F4A7C15;
  }
  const auto key = static_cast<std::uint16_t>(hash >> 48);
  const auto known = std::span(estimate.starts).first(estimate.start_count);
  if (estimate.start_count == Estimate::kMostStarts || std::ranges::count(known, key) > 0) return false;
  estimate.starts[estimate.start_count++] = key;
  return true;
}

}  // namespace

Gradient gradient_around(const Estimates& estimates, Pixel place) {
  const dsp::Vector per_row = slope_along(estimates, place, true);
  const dsp::Vector per_col = slope_along(estimates, place, false);
  return bounded(gradient_of(per_row, per_col));
}

std::optional<Start> start_from_neighbours(Estimates& estimates, Pixel place) {
  const Size spacing = estimates.spacing();
  std::vector<Pixel> leaders;
  for (int direction = 0; direction < 9; ++direction) {
    const int down = direction / 3 - 1;
    const int across = direction % 3 - 1;
    const Index farthest = std::max(std::abs(down) * spacing.rows, std::abs(across) * spacing.cols);
    for (Index k = 1; k <= farthest; ++k) {
      const Pixel there{place.row + down * std::min(k, spacing.rows),
                        place.col + across * std::min(k, spacing.cols)};
      if (estimates.find_sound(there) != nullptr) {
        leaders.push_back(there);
        break;
      }
    }
  }
  if (leaders.empty()) return {};
  std::ranges::stable_sort(leaders, std::greater{},
                           [&](Pixel there) { return estimates.at(there).outcome.significance; });

  const Gradient around = gradient_around(estimates, place);
  // A neighbour's own shape is the more precise, but only the offsets around show one across a margin.
  for (const bool own_shape : {true, false}) {
    for (const Pixel there : leaders) {
      const Estimate& leader = estimates.at(there);
      const Gradient& own = leader.outcome.match.gradient;
      const Gradient gradient = own_shape && own != Gradient{} ? bounded(own) : around;
      const Start start{{leader.offset() + change_over(gradient, estimates.distance(there, place)), gradient},
                        leader.outcome.bent};
      if (is_new(estimates.at(place), start, estimates.grid().window)) return start;
    }
  }
  return {};
}

std::optional<Start> start_afresh(Estimates& estimates, Pixel place) {
  // These limits are in pixels at the corners. A rigid window that is deformed by less would have shown any
  // harm in its parts, and a fitted shape is wrong only if it is far off.
  constexpr float kRigidLimit = 0.3F;
  constexpr float kFittedLimit = 1;
  constexpr float kSigmas = 4;

  Estimate& own = estimates.at(place);
  const Gradient& fitted = own.outcome.match.gradient;
  const Size window = estimates.grid().window;
  const bool curved = !own.scout && lacks_bend(estimates, place);
  if (!own.scout && !curved && fitted == Gradient{} && most_corner_motion(estimates, place) <= kRigidLimit)
    return {};
  Start start{{own.offset(), gradient_around(estimates, place)}, curved};
  Gradient& gradient = start.shape.gradient;
  if (own.scout) {
    if (fitted != Gradient{} && own.start_count % 2 == 0) gradient = bounded(fitted);
  } else {
    const Match& match = own.outcome.match;
    const float limit = (fitted == Gradient{} ? kRigidLimit : kFittedLimit) +
                        lesser(kSigmas * std::sqrt(greater(match.var_down, match.var_across)), kRigidLimit);
    if (!(corner_change(fitted, gradient, window) > limit)) {
      if (!start.curved) return {};
      gradient = bounded(fitted);
    }
  }
  if (!is_new(own, start, window)) return {};
  return start;
}

}  // namespace subpix::offsets
