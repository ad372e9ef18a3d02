#include "offsets/schedule/curvature.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "field/seams.h"
#include "offsets/schedule/growth.h"
#include "offsets/steps/centre.h"

namespace subpix::offsets {
namespace {

/// How far the curvature down, and that across, each move a window's mean from its centre's offset.
std::array<dsp::Vector, 2> excess_by_axis(const Estimates& estimates, Pixel place) {
  const Estimate& own = estimates.at(place);
  const Size window = estimates.grid().window;
  std::array<dsp::Vector, 2> excess{};
  for (const int across : {0, 1}) {
    const Pixel next = estimates.neighbour(place, 1 - across, across);
    const Estimate* before = estimates.find_sound(estimates.neighbour(place, across - 1, -across));
    const Estimate* after = estimates.find_sound(next);
    if (before == nullptr || after == nullptr) continue;
    const float sides =
        static_cast<float>(across == 1 ? window.cols : window.rows) / longer(estimates.distance(place, next));
    // A bent neighbour gives its centre's offset, and this window its mean, which hides most of the curve.
    const bool by_gradients = !own.one_sided && (before->outcome.bent || after->outcome.bent) &&
                              has_own_gradient(before->outcome.match) &&
                              has_own_gradient(after->outcome.match);
    const dsp::Vector half = 0.5F * estimates.distance(place, next);
    const dsp::Vector second = by_gradients ? change_over(after->outcome.match.gradient, half) -
                                                  change_over(before->outcome.match.gradient, half)
                                            : before->offset() + after->offset() - 2 * own.offset();
    // The mean over a side W exceeds the centre's value by W^2 / 24 times the second derivative. A window
    // that was fitted on one side of a step holds nothing of the other.
    if (!own.one_sided || longer(second) < kLeastStep) excess.at(across) = sides * sides / 24 * second;
  }
  return excess;
}

/// An offset is measured where the texture lies, and carried to the centre by the window's gradient. This
/// returns how far the neighbours' gradient would have carried it otherwise.
dsp::Vector error_of_carrying(const Estimates& estimates, Pixel place) {
  constexpr float kLopsided = 0.4F;  // Even texture lies within this many parts of the centre.
  const Estimate& own = estimates.at(place);
  const dsp::Vector centroid = own.outcome.centroid;
  if (own.one_sided || longer(centroid) < kLopsided) return {};
  const Size window = estimates.grid().window;
  const dsp::Vector away = 1.0F / kPartsPerSide *
                           dsp::Vector{centroid.down * static_cast<float>(window.rows),
                                       centroid.across * static_cast<float>(window.cols)};
  const dsp::Vector error =
      change_over(gradient_around(estimates, place), away) - change_over(own.outcome.match.gradient, away);
  if (!has_own_gradient(own.outcome.match)) return error;
  // Neighbours that lie over half a window away blur the gradient by the square of their distance.
  const dsp::Vector apart = estimates.distance(place, estimates.neighbour(place, 1, 1));
  return lesser(static_cast<float>(window.area()) / (4 * apart.down * apart.across), 1.0F) * error;
}

/// Whether a window's pixels decided its shape. Others are rigid, or keep the gradient that they were given.
bool is_shaped(const Estimate* estimate) {
  return estimate != nullptr && (estimate->outcome.bent || has_own_gradient(estimate->outcome.match));
}

/// The variances, down and across, that a window's shape leaves out, as judged from its seams. The factors
/// were fitted to photographs and particle images under known motions; see docs/mathematics.md.
dsp::Vector unfollowed_variance(const Estimates& estimates, Pixel place) {
  // Even texture averages out most of what a shape does not follow. Uneven texture lets this share through.
  constexpr float kUnevenShare = 0.16F;
  constexpr float kEvenParts = 13.5F;  // Random texture is shared by this many parts.
  constexpr float kUnresolvedShare = 0.9F;
  constexpr float kUsualCommonShare = 0.33F;  // Gaps have this much in common under random eddies.
  constexpr float kCurvatureShare = 0.22F;
  // Where shapes do not meet, a window that scatters less than its neighbours has absorbed its misfit.
  constexpr float kAbsorbed = 1.2F;

  const Estimate& own = estimates.at(place);
  const auto shaped = [&](int down, int across) {
    return is_shaped(estimates.find_sound(estimates.neighbour(place, down, across)));
  };
  // Sparse texture may have kept a deformed window from deciding its own shape.
  const bool held = own.outcome.parts < kEvenTexture && own.outcome.match.gradient != Gradient{};
  if (!(held || is_shaped(&own) || shaped(-1, 0) || shaped(0, -1) || shaped(0, 1) || shaped(1, 0))) return {};

  const auto facet_of = [&](const Estimate& estimate, Pixel at) {
    const Match& match = estimate.outcome.match;
    return Facet{&match, is_shaped(&estimate) ? match.gradient : gradient_around(estimates, at),
                 estimates.grid().centre(at.row, at.col)};
  };
  const Facet central = facet_of(own, place);
  Seams seams(*central.match, estimates.grid().window);
  for (int k = 0; k < 9; ++k) {
    const Pixel there = estimates.neighbour(place, k / 3 - 1, k % 3 - 1);
    const Estimate* other = estimates.find_sound(there);
    if (other == nullptr || other == &own) continue;
    const Facet facet = facet_of(*other, there);
    const bool across_step = (own.one_sided || other->one_sided) && widest_gap(central, facet) >= kLeastStep;
    if (!across_step) seams.add(central, facet);
  }
  const float unevenness = kParts / clamped(own.outcome.parts, 1.0F, kEvenParts) - kParts / kEvenParts;
  const float unresolved_share = kUnresolvedShare * lesser(seams.common_share() / kUsualCommonShare, 1.0F);
  const auto on = [&](int axis, float variance) {
    const float gap = seams.gap(axis);
    return kUnevenShare * unevenness * gap + unresolved_share * seams.unresolved(axis) +
           (own.outcome.bent ? 0 : kCurvatureShare * seams.affine_gap(axis)) +
           kAbsorbed * std::clamp(seams.usual_variance(axis) - variance, 0.0F, gap);
  };
  return {on(0, central.match->var_down), on(1, central.match->var_across)};
}

}  // namespace

bool lacks_bend(const Estimates& estimates, Pixel place) {
  // A bend adds about this many times a window's variance. Only amplitudes can be fitted with one, so it
  // costs a coherent window more.
  constexpr float kCost = 1.5F;
  constexpr float kCoherentCost = 6;
  // A saddle leaves the mean where it is, but for this share of its square that uneven texture lets through.
  constexpr float kSaddleShare = 0.1F;
  const Outcome& own = estimates.at(place).outcome;
  if (own.bent) return false;
  const auto [down, across] = excess_by_axis(estimates, place);
  return dot(down + across, down + across) + kSaddleShare * dot(down - across, down - across) >
         (own.match.coherent ? kCoherentCost : kCost) * (own.match.var_down + own.match.var_across);
}

Match allowing_for_curvature(const Estimates& estimates, Pixel place) {
  // The neighbours' noise adds this share of the window's own variance to the square, with some to spare.
  constexpr float kNoiseShare = 0.3F;
  // Curvature also scatters the window's parts, by a thirtieth of what it moves their mean. Any more than
  // that comes from a step outside the window.
  constexpr float kMostRatio = 30;
  // A probe proves an offset to within twice the root of this many square pixels, however the motion curves.
  constexpr float kProvedVariance = 0.35F * 0.35F;
  const float most = estimates.at(place).proved ? kProvedVariance : kInfinity;
  const Outcome& own = estimates.at(place).outcome;
  Match match = own.match;
  const auto add = [&](dsp::Vector bias, float most_ratio) {
    const auto beyond_noise = [&](float error, float variance) {
      return std::copysign(std::sqrt(clamped(error * error - kNoiseShare * variance, 0.0F,
                                             lesser(most_ratio * variance, most))),
                           error);
    };
    const dsp::Symmetric added = dsp::square(
        {beyond_noise(bias.down, own.match.var_down), beyond_noise(bias.across, own.match.var_across)});
    match.var_down += added.down;
    match.var_across += added.across;
    match.covariance += added.mixed;
  };
  add(error_of_carrying(estimates, place), kInfinity);
  const dsp::Vector unfollowed = unfollowed_variance(estimates, place);
  match.var_down += unfollowed.down;
  match.var_across += unfollowed.across;
  if (own.bent) return match;
  const auto [down, across] = excess_by_axis(estimates, place);
  add(down + across, kMostRatio);
  return match;
}

}  // namespace subpix::offsets
