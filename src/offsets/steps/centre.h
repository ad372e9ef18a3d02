// A window's offset is that of its strongest texture, wherever in the window that lies. Near a step in the
// motion, such as a fault or the outline of a nearer object, the window's centre may move otherwise. There a
// small window on the same centre, a probe, must confirm the offset before it is reported.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

/// A smaller jump in the motion is not taken for a step, in pixels.
inline constexpr float kLeastStep = 0.5F;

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

/// A probe searches this many pixels around the offset that it is to confirm.
inline constexpr int kProbeReach = 4;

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

/// The sizes of window that a run uses and the repeated halves of the first, from the smallest up.
[[nodiscard]] std::vector<Size> probe_sizes(std::vector<Size> windows);

/// The index of the smallest probe that would find the match, if the centre were like the rest of the window.
/// Weak signal needs a larger probe, and the weakest cannot be tested.
[[nodiscard]] std::optional<std::uint8_t> choose_probe(const Outcome& whole, Size window,
                                                       std::span<const Size> probes);

/// Whether the probe shows that the centre moves to within a pixel of the window's offset.
[[nodiscard]] bool confirms(const Match& probe, const Match& whole);

}  // namespace subpix::offsets
