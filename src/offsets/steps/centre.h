// A window's offset is that of its strongest texture, wherever in the window that lies. Near a step in the
// motion, such as a fault or the outline of a nearer object, the window's centre may move otherwise. These
// tests pick out such windows, from their own fits and from those around them.
#pragma once

#include <span>

#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

/// A smaller jump in the motion is not taken for a step, in pixels.
inline constexpr float kLeastStep = 0.5F;

/// A difference between two offsets is put down to noise up to this many standard errors.
inline constexpr float kNoiseSigmas = 2;

/// The windows on a step are often lost, so its two sides are sought this many neighbours away.
inline constexpr int kStepReach = 3;

/// Noise and texture alone seldom make one window's misfit this many times that of another nearby.
inline constexpr float kMisfitRatio = 2.5F;

/// A match is clean if its correlation falls short of 1 by no more than this. A few of its pixels then tell
/// whether they move with it.
inline constexpr float kCleanMisfit = 0.15F;

/// Calls visit(other, there, steps) for each sound window within kStepReach, the window itself included.
/// `steps` counts the neighbours down and across to it.
template <class Visit>
void each_sound_around(const Estimates& estimates, Pixel place, Visit visit) {
  for (int i = -kStepReach; i <= kStepReach; ++i) {
    const std::span<const Estimate> row = estimates.row(estimates.neighbour(place, i, 0).row);
    for (int j = -kStepReach; j <= kStepReach; ++j) {
      const Pixel there = estimates.neighbour(place, i, j);
      if (there.col >= 0 && there.col < std::ssize(row) && row[there.col].sound)
        visit(row[there.col], there, Pixel{i, j});
    }
  }
}

/// Whether a window has a shape that rests on only a few of its parts.
[[nodiscard]] bool is_stretched(const Outcome& outcome);

/// Whether a window matches nearly as well at another offset. A probe would then confirm any period.
[[nodiscard]] bool repeats(const Outcome& outcome);

/// A window half as large on the same centre, which may still match where shear defeats the whole.
[[nodiscard]] Size scout_window(Size window);

/// Whether a sound window may hold ground that moves otherwise than its offset says.
[[nodiscard]] bool may_straddle_step(const Estimates& estimates, Pixel place);

/// Whether many sound windows surround this one, most have about its shape, and none is parted from it by a
/// large step. Its offset is then about right, whatever its centre shows.
[[nodiscard]] bool is_calm_around(const Estimates& estimates, Pixel place);

/// Whether much of the ground around a window has its very offset. Its centre then seldom moves otherwise.
[[nodiscard]] bool lies_on_plain(const Estimates& estimates, Pixel place);

/// Whether a window's parts disagree enough that its centre may lie on something too thin for any window to
/// measure, such as a pole. Only the centre's own pixels can tell.
[[nodiscard]] bool may_hide_object(const Estimates& estimates, Pixel place);

/// Whether a window's parts disagree so much that it may hold a step which no neighbour has measured, and its
/// middle has the texture for a probe to tell.
[[nodiscard]] bool may_hide_step(const Estimates& estimates, Pixel place);

/// Whether a window lies on a pattern that repeats, with too few like it around to settle the period.
[[nodiscard]] bool may_be_wrong_period(const Estimates& estimates, Pixel place);

/// Whether a window's offset is carried to a centre that the secondary does not show, over ground that is not
/// smooth. `shift` leads from the reference's pixels to the secondary's, as Matching::origin_shift does.
[[nodiscard]] bool is_carried_out_of_sight(const Estimates& estimates, Pixel place, Size secondary,
                                           Offset shift);

}  // namespace subpix::offsets
