#include "offsets/schedule/curvature.h"

#include <array>
#include <cmath>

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
    const dsp::Vector second = before->offset() + after->offset() - 2 * own.offset();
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
  return change_over(gradient_around(estimates, place), away) - change_over(own.outcome.match.gradient, away);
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
  const Outcome& own = estimates.at(place).outcome;
  Match match = own.match;
  const auto add = [&](dsp::Vector bias, float most_ratio) {
    const auto beyond_noise = [&](float error, float variance) {
      return std::copysign(
          std::sqrt(clamped(error * error - kNoiseShare * variance, 0.0F, most_ratio * variance)), error);
    };
    const dsp::Symmetric added = dsp::square(
        {beyond_noise(bias.down, own.match.var_down), beyond_noise(bias.across, own.match.var_across)});
    match.var_down += added.down;
    match.var_across += added.across;
    match.covariance += added.mixed;
  };
  add(error_of_carrying(estimates, place), kInfinity);
  if (own.bent) return match;
  const auto [down, across] = excess_by_axis(estimates, place);
  add(down + across, kMostRatio);
  return match;
}

}  // namespace subpix::offsets
