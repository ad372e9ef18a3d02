#include "offsets/schedule/curvature.h"

#include <cmath>

#include "field/neighbours.h"

namespace subpix::offsets {

Match allowing_for_curvature(const Estimates& estimates, Pixel place) {
  // The neighbours' noise adds this share of the window's own variance to the square, with some to spare.
  constexpr float kNoiseShare = 0.3F;
  // Curvature also scatters the window's parts, by a thirtieth of what it moves their mean. Any more than
  // that comes from a step outside the window.
  constexpr float kMostRatio = 30;

  const Estimate& own = estimates.at(place);
  const Grid& grid = estimates.grid();
  const Size spacing = neighbour_spacing(grid);
  // The mean over a side W exceeds the centre's value by W^2 / 24 times the second derivative.
  dsp::Vector excess{};
  for (const Pixel step : {Pixel{spacing.rows, 0}, Pixel{0, spacing.cols}}) {
    const Pixel next{place.row + step.row, place.col + step.col};
    const Estimate* before = estimates.find({place.row - step.row, place.col - step.col});
    const Estimate* after = estimates.find(next);
    if (before == nullptr || after == nullptr || !before->sound || !after->sound) continue;
    const float sides = static_cast<float>(step.row > 0 ? grid.window.rows : grid.window.cols) /
                        longer(estimates.distance(place, next));
    excess = excess + sides * sides / 24 * (before->offset() + after->offset() - 2 * own.offset());
  }

  Match match = own.outcome.match;
  const auto beyond_noise = [](float bias, float variance) {
    return std::copysign(
        std::sqrt(clamped(bias * bias - kNoiseShare * variance, 0.0F, kMostRatio * variance)), bias);
  };
  const dsp::Symmetric added =
      dsp::square({beyond_noise(excess.down, match.var_down), beyond_noise(excess.across, match.var_across)});
  match.var_down += added.down;
  match.var_across += added.across;
  match.covariance += added.mixed;
  return match;
}

}  // namespace subpix::offsets
