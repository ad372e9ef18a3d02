// A window's offset is that of its strongest texture, wherever in the window that lies. Near a step in the
// motion, such as a fault or the outline of a nearer object, the window's centre may move otherwise. There a
// small window on the same centre, a probe, must confirm the offset before it is reported.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

/// The windows on a step are often lost, so its two sides are sought this many neighbours away.
inline constexpr int kStepReach = 3;

/// Noise and texture alone seldom make one window's misfit this many times that of another nearby.
inline constexpr float kMisfitRatio = 2.5F;

/// A window has texture all over if at least this many of its parts share its match.
inline constexpr float kEvenTexture = 12;

/// A match is clean if its correlation falls short of 1 by no more than this. A few of its pixels then tell
/// whether they move with it.
inline constexpr float kCleanMisfit = 0.15F;

/// Calls visit(other, there, steps) for each sound window within kStepReach, the window itself included.
/// `steps` counts the neighbours down and across to it.
template <class Visit>
void each_sound_around(const Estimates& estimates, Pixel place, Visit visit) {
  for (int i = -kStepReach; i <= kStepReach; ++i) {
    for (int j = -kStepReach; j <= kStepReach; ++j) {
      const Pixel there = estimates.neighbour(place, i, j);
      if (const Estimate* other = estimates.find_sound(there)) visit(*other, there, Pixel{i, j});
    }
  }
}

/// A probe searches this many pixels around the offset that it is to confirm.
inline constexpr int kProbeReach = 4;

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

/// A window's mean motion also differs from its centre's where the motion is curved. Its own parts cannot
/// tell this from noise, but its neighbours can. This returns a sound window's match, with the square of that
/// difference added to its covariance.
[[nodiscard]] Match allowing_for_curvature(const Estimates& estimates, Pixel place);

}  // namespace subpix::offsets
