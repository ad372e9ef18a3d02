#include "offsets/steps/centre.h"

#include <algorithm>
#include <cmath>

#include "offsets/refine/deform.h"
#include "offsets/schedule/support.h"

namespace subpix::offsets {
namespace {

/// Whether a change of offset is larger than `allowed` pixels, plus what the two errors account for.
bool exceeds(dsp::Vector change, float allowed, const Match& first, const Match& second) {
  return std::fabs(change.down) > allowed + kNoiseSigmas * std::sqrt(first.var_down + second.var_down) ||
         std::fabs(change.across) > allowed + kNoiseSigmas * std::sqrt(first.var_across + second.var_across);
}

/// Whether two windows differ by over `least` pixels, in a way that neither noise nor their gradients
/// explain.
bool is_step(const Estimate& own, const Estimate& other, dsp::Vector distance, float least) {
  constexpr float kHiddenSlope = 0.016F;  // A rigid window need not have shown a gradient this small.

  const dsp::Vector change = other.offset() - own.offset();
  if (longer(change) <= least) return false;
  const dsp::Vector expected = expected_change(own, other, distance);
  const float allowed = greater(least, kHiddenSlope * longer(distance));
  return exceeds(change, allowed, own.outcome.match, other.outcome.match) &&
         exceeds(change - expected, allowed, own.outcome.match, other.outcome.match);
}

/// The sound windows within kStepReach, the window itself included, and those of them that were accepted.
struct Census {
  int sound = 0;
  int accepted = 0;
};

/// Calls accept(other, distance, steps) for each of them.
template <class Accept>
Census count_around(const Estimates& estimates, Pixel place, Accept accept) {
  static_assert(kStepReach <= kSupportReach, "a band's halo must hold these neighbours");
  Census census;
  each_sound_around(estimates, place, [&](const Estimate& other, Pixel there, Pixel steps) {
    ++census.sound;
    census.accepted += accept(other, estimates.distance(place, there), steps) ? 1 : 0;
  });
  return census;
}

/// The windows within kStepReach that lie on the grid and are not masked.
int count_tried(const Estimates& estimates, Pixel place) {
  int tried = 0;
  for (int i = -kStepReach; i <= kStepReach; ++i) {
    for (int j = -kStepReach; j <= kStepReach; ++j) {
      const Estimate* other = estimates.find(estimates.neighbour(place, i, j));
      tried += other != nullptr && other->outcome.match.status != Status::masked ? 1 : 0;
    }
  }
  return tried;
}

/// Whether sound windows lead from one window to another, this many neighbours away, with no step between any
/// two. Where the motion curves, the gradients of the two ends alone would not account for their difference.
bool is_joined_smoothly(const Estimates& estimates, Pixel place, Pixel steps) {
  const Index length = std::max(std::abs(steps.row), std::abs(steps.col));
  // A larger window would smear a step into a ramp.
  if (estimates.at(place).overlap < 1) return false;
  Pixel last = place;
  for (Index k = 1; k <= length; ++k) {
    const auto part = [&](Index all) {
      return static_cast<int>(std::lround(static_cast<double>(all * k) / static_cast<double>(length)));
    };
    const Pixel next = estimates.neighbour(place, part(steps.row), part(steps.col));
    const Estimate* other = estimates.find_sound(next);
    if (other == nullptr || other->overlap < 1 ||
        is_step(estimates.at(last), *other, estimates.distance(last, next), kLeastStep))
      return false;
    last = next;
  }
  return true;
}

Census count_steps(const Estimates& estimates, Pixel place, float least) {
  const Estimate& own = estimates.at(place);
  // Every window is asked, and around most of them no offset differs by enough to look further.
  Census quiet;
  dsp::Vector widest{};
  each_sound_around(estimates, place,
                    [&, offset = own.offset()](const Estimate& other, Pixel /*there*/, Pixel /*steps*/) {
                      const dsp::Vector change = other.offset() - offset;
                      widest = {greater(widest.down, std::fabs(change.down)),
                                greater(widest.across, std::fabs(change.across))};
                      ++quiet.sound;
                    });
  if (longer(widest) <= least) return quiet;
  return count_around(estimates, place, [&](const Estimate& other, dsp::Vector distance, Pixel steps) {
    return is_step(own, other, distance, least) && !is_joined_smoothly(estimates, place, steps);
  });
}

/// Whether so much more of the window goes unmatched than of those around it that it may hold a patch which
/// moves on its own, and is too small for any window to have measured.
bool fits_worse_than_neighbours(const Estimates& estimates, Pixel place) {
  // Nearer windows share whatever spoils this one.
  constexpr int kDistance = 2;
  // This share of the variance is a patch of under 30 px in a window of 64.
  constexpr float kLargeMisfit = 0.15F;
  // In uneven texture, a slight misfit may come from low contrast, so it must stand out further.
  constexpr float kSlightMisfit = 0.005F;
  constexpr float kFarWorse = 10;

  const float own = misfit(estimates.at(place).outcome);
  const bool even = estimates.at(place).outcome.parts >= kEvenTexture;
  if (own < kSlightMisfit && !even) return false;
  const float ratio = own < kLargeMisfit && !even ? kFarWorse : kMisfitRatio;
  int sound = 0;
  int better = 0;
  for (int i = -kDistance; i <= kDistance; i += kDistance) {
    for (int j = -kDistance; j <= kDistance; j += kDistance) {
      const Estimate* other = estimates.find_sound(estimates.neighbour(place, i, j));
      if (other == nullptr) continue;
      ++sound;
      better += ratio * misfit(other->outcome) < own ? 1 : 0;
    }
  }
  // A fault spoils up to five of the nine. In clean and even texture, nothing else would spoil any.
  return (even && own < kLargeMisfit ? 3 : 2) * better > sound;
}

/// Whether a window's few features match well, and yet disagree about its offset. They may be the edges of
/// different objects, between which a shape has been stretched.
bool joins_unlike_features(const Outcome& own) {
  constexpr float kWideVariance = 0.15F * 0.15F;  // square pixels
  return is_stretched(own) && misfit(own) <= kCleanMisfit &&
         greater(own.match.var_down, own.match.var_across) > kWideVariance;
}

/// Whether a window's standard error is over `least` pixels, and `over_noise` times what noise would give,
/// which is about one pixel over the significance.
bool scatters(const Outcome& own, float least, float over_noise) {
  const float sigma = std::sqrt(greater(own.match.var_down, own.match.var_across));
  return sigma > least && sigma * own.significance > over_noise;
}

/// Whether a window's parts disagree by far more than so significant a match's should.
bool has_discordant_parts(const Outcome& own) {
  constexpr float kHarmless = 0.0707F;  // pixels
  constexpr float kOverNoise = 2;
  return scatters(own, kHarmless, kOverNoise);
}

/// Whether a window has texture all over, and fits about as well as the best around it. Had any of it moved
/// otherwise, it would not.
bool is_all_of_a_piece(const Estimates& estimates, Pixel place) {
  constexpr float kMostMisfit =
      0.03F;  // A step of a few pixels would add this much in a thirtieth of a window.

  const Outcome& own = estimates.at(place).outcome;
  if (own.parts < kEvenTexture || misfit(own) > kMostMisfit) return false;
  const Census better =
      count_around(estimates, place, [&](const Estimate& other, dsp::Vector /*distance*/, Pixel /*steps*/) {
        return kMisfitRatio * misfit(other.outcome) < misfit(own);
      });
  return 4 * better.accepted < better.sound;
}

}  // namespace

bool is_stretched(const Outcome& outcome) {
  constexpr float kFewParts = 8;
  return outcome.parts < kFewParts && outcome.match.gradient != Gradient{};
}

bool repeats(const Outcome& outcome) {
  constexpr float kLeastRival = 12;  // This is twice the significance at which a peak is measured.
  const float rival = outcome.significance - outcome.margin;
  return rival > kLeastRival && rival > 2 * outcome.margin;
}

Size scout_window(Size window) {
  constexpr Index kSmallest = 16;
  const auto halved = [](Index side) { return side < 2 * kSmallest ? side : side - side / 4 * 2; };
  return {halved(window.rows), halved(window.cols)};
}

bool may_straddle_step(const Estimates& estimates, Pixel place) {
  // With fewer windows around, as in a small image, a step could pass unseen.
  constexpr int kLeastWitnesses = 4;
  const Census steps = count_steps(estimates, place, kLeastStep);
  // Where most windows are lost, those on the other side of a step may all be.
  if (has_discordant_parts(estimates.at(place).outcome) && 2 * steps.sound < count_tried(estimates, place))
    return true;
  const bool alone = steps.sound < kLeastWitnesses && !estimates.at(place).outcome.match.coherent;
  return ((steps.accepted > 0 || alone) && !is_all_of_a_piece(estimates, place)) ||
         fits_worse_than_neighbours(estimates, place) ||
         (joins_unlike_features(estimates.at(place).outcome) && !is_calm_around(estimates, place));
}

bool is_calm_around(const Estimates& estimates, Pixel place) {
  constexpr float kLargeStep = 1.5F;  // pixels
  constexpr int kLeastNeighbours = 8;

  const Census steps = count_steps(estimates, place, kLargeStep);
  const Gradient& own = estimates.at(place).outcome.match.gradient;
  const Census unlike =
      count_around(estimates, place, [&](const Estimate& other, dsp::Vector /*distance*/, Pixel /*steps*/) {
        return corner_change(own, other.outcome.match.gradient, estimates.grid().window) > 1;
      });
  return steps.accepted == 0 && steps.sound > kLeastNeighbours && 2 * unlike.accepted < unlike.sound;
}

bool lies_on_plain(const Estimates& estimates, Pixel place) {
  constexpr float kSame = 0.75F;       // pixels
  constexpr float kLeastShare = 0.4F;  // One side of a straight step has this share, less a few lost windows.

  const dsp::Vector own = estimates.at(place).offset();
  const Census same =
      count_around(estimates, place, [&](const Estimate& other, dsp::Vector /*distance*/, Pixel /*steps*/) {
        return longer(other.offset() - own) <= kSame;
      });
  return static_cast<float>(same.accepted) > kLeastShare * static_cast<float>(count_tried(estimates, place));
}

bool may_hide_object(const Estimates& estimates, Pixel place) {
  constexpr float kHarmless = 0.045F;  // pixels
  constexpr float kOverNoise = 1.4F;
  return scatters(estimates.at(place).outcome, kHarmless, kOverNoise) && !lies_on_plain(estimates, place);
}

bool may_hide_step(const Estimates& estimates, Pixel place) {
  constexpr float kLeastInner = 0.2F;  // Even texture has 0.25.
  const Outcome& own = estimates.at(place).outcome;
  return own.inner > kLeastInner && has_discordant_parts(own) && !lies_on_plain(estimates, place);
}

bool may_be_wrong_period(const Estimates& estimates, Pixel place) {
  return repeats(estimates.at(place).outcome) && !lies_on_plain(estimates, place) &&
         !is_calm_around(estimates, place);
}

bool is_carried_out_of_sight(const Estimates& estimates, Pixel place, Size secondary, Offset shift) {
  const Outcome& own = estimates.at(place).outcome;
  const Point centre = estimates.grid().centre(place.row, place.col);
  const auto within = [](double at, Index length) { return at > -1 && at < static_cast<double>(length); };
  if (within(centre.row + shift.down + own.match.down, secondary.rows) &&
      within(centre.col + shift.across + own.match.across, secondary.cols))
    return false;
  return !lies_on_plain(estimates, place) && (has_discordant_parts(own) || !is_calm_around(estimates, place));
}

}  // namespace subpix::offsets
