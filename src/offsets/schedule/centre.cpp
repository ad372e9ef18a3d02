#include "offsets/schedule/centre.h"

#include <algorithm>
#include <cmath>

#include "offsets/refine/deform.h"
#include "offsets/schedule/support.h"

namespace subpix::offsets {
namespace {

/// A difference between two offsets is put down to noise up to this many standard errors.
constexpr float kNoiseSigmas = 2;

/// Whether a change of offset is larger than `allowed` pixels, plus what the two errors account for.
bool exceeds(dsp::Vector change, float allowed, const Match& first, const Match& second) {
  return std::fabs(change.down) > allowed + kNoiseSigmas * std::sqrt(first.var_down + second.var_down) ||
         std::fabs(change.across) > allowed + kNoiseSigmas * std::sqrt(first.var_across + second.var_across);
}

}  // namespace

Size scout_window(Size window) {
  constexpr Index kSmallest = 16;
  const auto halved = [](Index side) { return side < 2 * kSmallest ? side : side - side / 4 * 2; };
  return {halved(window.rows), halved(window.cols)};
}

bool lies_near_step(const Estimates& estimates, Pixel place) {
  // The windows on a step are often lost, so its two sides must be seen across a gap of two.
  constexpr int kReach = 3;
  static_assert(kReach <= kSupportReach, "a band's halo must hold these neighbours");
  constexpr float kLeastStep = 0.5F;      // pixels
  constexpr float kHiddenSlope = 0.016F;  // A rigid window need not have shown a gradient this small.

  const Estimate& own = estimates.at(place);
  for (int i = -kReach; i <= kReach; ++i) {
    for (int j = -kReach; j <= kReach; ++j) {
      const Pixel there = estimates.neighbour(place, i, j);
      const Estimate* other = estimates.find_sound(there);
      if (other == nullptr) continue;
      const dsp::Vector change = other->offset() - own.offset();
      if (longer(change) <= kLeastStep) continue;
      const dsp::Vector distance = estimates.distance(place, there);
      const dsp::Vector expected = 0.5F * (change_over(own.outcome.gradient, distance) +
                                           change_over(other->outcome.gradient, distance));
      const float allowed = greater(kLeastStep, kHiddenSlope * longer(distance));
      if (exceeds(change, allowed, own.outcome.match, other->outcome.match) &&
          exceeds(change - expected, allowed, own.outcome.match, other->outcome.match)) {
        return true;
      }
    }
  }
  return false;
}

bool fits_worse_than_neighbours(const Estimates& estimates, Pixel place) {
  // Nearer windows share whatever spoils this one.
  constexpr int kDistance = 2;
  // This share of the variance is a patch of under 30 px in a window of 64.
  constexpr float kLeastMisfit = 0.15F;
  constexpr float kMuchWorse = 2.5F;

  const auto misfit = [](const Estimate& estimate) { return 1 - std::fabs(estimate.outcome.match.peak); };
  const float own = misfit(estimates.at(place));
  if (own < kLeastMisfit) return false;
  int sound = 0;
  int better = 0;
  for (int i = -kDistance; i <= kDistance; i += kDistance) {
    for (int j = -kDistance; j <= kDistance; j += kDistance) {
      const Estimate* other = estimates.find_sound(estimates.neighbour(place, i, j));
      if (other == nullptr) continue;
      ++sound;
      better += kMuchWorse * misfit(*other) < own ? 1 : 0;
    }
  }
  return 2 * better > sound;
}

std::vector<Size> probe_sizes(std::vector<Size> windows) {
  for (Size size = windows.front(); scout_window(size) != size;) {
    size = scout_window(size);
    if (std::ranges::count(windows, size) == 0) windows.push_back(size);
  }
  std::ranges::stable_sort(windows, {}, &Size::area);
  return windows;
}

std::optional<std::uint8_t> choose_probe(const Outcome& whole, Size window, std::span<const Size> probes) {
  constexpr float kLeastSignificance = 4;  // Chance reaches 3 standard deviations in so short a search.
  for (std::size_t k = 0; probes[k].area() < window.area(); ++k) {
    const float share = static_cast<float>(probes[k].area()) / static_cast<float>(window.area());
    if (whole.significance * std::sqrt(share) >= kLeastSignificance) return static_cast<std::uint8_t>(k);
  }
  return {};
}

bool confirms(const Match& probe, const Match& whole) {
  // Where the whole window is noisy, a probe that fits about as well does not land so near by chance. In a
  // clean window, a probe with a wide error bar saw only an edge, along which it would fit anywhere.
  constexpr float kNoisyPeak = 0.65F;
  constexpr float kAboutAsWell = 0.7F;
  constexpr float kNear = 0.7F;  // pixels

  const dsp::Vector difference{probe.down - whole.down, probe.across - whole.across};
  if (greater(std::fabs(probe.peak), std::fabs(whole.peak)) < kNoisyPeak &&
      probe.peak / whole.peak > kAboutAsWell && longer(difference) < kNear) {
    return true;
  }
  return std::fabs(difference.down) + kNoiseSigmas * std::sqrt(probe.var_down) < 1 &&
         std::fabs(difference.across) + kNoiseSigmas * std::sqrt(probe.var_across) < 1;
}

Match allowing_for_curvature(const Estimates& estimates, Pixel place) {
  // The neighbours' noise adds this share of the window's own variance to the square, with some to spare.
  constexpr float kNoiseShare = 0.3F;
  // Curvature also scatters the window's parts, by a thirtieth of what it moves their mean. Any more than
  // that comes from a step outside the window.
  constexpr float kMostRatio = 30;

  const Estimate& own = estimates.at(place);
  const Grid& grid = estimates.grid();
  // The mean over a side W exceeds the centre's value by W^2 / 24 times the second derivative.
  dsp::Vector excess{};
  for (const int down : {1, 0}) {
    const Pixel next = estimates.neighbour(place, down, 1 - down);
    const Estimate* before = estimates.find_sound(estimates.neighbour(place, -down, down - 1));
    const Estimate* after = estimates.find_sound(next);
    if (before == nullptr || after == nullptr) continue;
    const float sides = static_cast<float>(down == 1 ? grid.window.rows : grid.window.cols) /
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
