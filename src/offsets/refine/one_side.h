// Fits a window that lies across a step in the motion, such as a fault, on one side of the step alone. The
// fit begins from that side's motion, and gives no weight to the pixels that move otherwise. It counts only
// if the window's centre is among the pixels that fit. Its samples must be whole pixels, so it takes no
// moduli.
#pragma once

#include <cmath>

#include "offsets/refine/match.h"

namespace subpix::offsets {

/// The centre is tested against moves in four directions, and for its own misfit.
inline constexpr int kCentreTests = 5;

struct SideWorkspace : ShapeWorkspace {
  float noise;  ///< This and the next are as in RobustWeights.
  float tolerance;
  Step step;
  std::array<float, kCentreTests> centre;  ///< See test_centre().
};

/// The misfits are averaged over this many pixels to either side, so their plane has such a border of zeros.
inline constexpr int kMisfitReach = 2;

constexpr Index one_side_floats(Size window) {
  return 2 * grown(whole(window), kMisfitReach, kMisfitReach).area();
}

/// Makes Tukey's biweights from the local means of the misfits. One pixel alone may fit by chance.
template <class Team>
SUBPIX_HD void reweigh(const Team& team, const ShapeLattice& lattice, const float* misfits, float* roots,
                       int pitch) {
  team.each(lattice.rows, lattice.cols, [=](int y, int x) {
    const auto binomial = [](auto at) { return at(-2) + at(2) + 4 * (at(-1) + at(1)) + 6 * at(0); };
    const float sum =
        binomial([&](int i) { return binomial([&](int j) { return misfits[(y + i) * pitch + x + j]; }); });
    roots[y * pitch + x] = greater(1 - sum / 256, 0.0F);
  });
}

/// A weighted mean of the pixels around the centre, each of which counts from 0 for a perfect fit to 1 for
/// none. The last test gives the misfit that they have. The others give the misfit that they would have if
/// they moved 2 px otherwise, on whichever side of the centre that would show least. So an edge beside the
/// centre, which may belong to another object, cannot speak for it.
SUBPIX_HD_ONCE float test_centre(const ShapedWindow& window, int test) {
  constexpr float kSpread = 3;  // The weights are a Gaussian of this many pixels.
  constexpr int kReach = 6;
  constexpr float kRoot2 = 1.41421356F;
  const dsp::Vector moves[]{{2, 0}, {kRoot2, kRoot2}, {0, 2}, {-kRoot2, kRoot2}, {}};

  const ShapeLattice& lattice = window.lattice;
  const RobustWeights& robust = window.robust;
  const Rect around = overlap(between((lattice.rows - 1) / 2 - kReach, (lattice.cols - 1) / 2 - kReach,
                                      lattice.rows / 2 + kReach + 1, lattice.cols / 2 + kReach + 1),
                              {0, 0, lattice.rows, lattice.cols});
  const bool own = test + 1 == kCentreTests;
  const dsp::Vector move = robust.levels.gain * robust.levels.pattern_scale * moves[test];
  // The halves above, below, left and right of the centre each have a sum and a weight.
  float sums[4]{};
  float weights[4]{};
  for (auto y = static_cast<int>(around.row); y < around.end_row(); ++y) {
    for (auto x = static_cast<int>(around.col); x < around.end_col(); ++x) {
      float misfit = robust.misfits[y * robust.pitch + x];
      if (misfit < 0) continue;
      if (!own) {
        const dsp::Vector slope = window.pattern_slope(2 * y, 2 * x);
        misfit = dot(slope, move) * dot(slope, move) / robust.allowance(slope);
      }
      const dsp::Vector place = lattice.place(y, x);
      const float weight = std::exp(-dot(place, place) / (2 * kSpread * kSpread));
      const float value = weight * misfit / (1 + misfit);
      const bool halves[]{place.down<0, place.down> 0, place.across<0, place.across> 0};
      SUBPIX_FLAT
      for (int k = 0; k < 4; ++k) {
        sums[k] += halves[k] || own ? value : 0;
        weights[k] += halves[k] || own ? weight : 0;
      }
    }
  }
  float least = 1;
  for (int k = 0; k < 4; ++k) least = lesser(least, weights[k] > 0 ? sums[k] / weights[k] : 0);
  return least;
}

/// The centre is `ambiguous` if it does not fit, and `uncertain` if it would fit nearly as well with another
/// motion.
SUBPIX_HD Status judge_centre(const std::array<float, kCentreTests>& tests) {
  constexpr float kMostMisfit = 0.25F;  // Pixels that fit give about 0.1.
  constexpr float kMuchBetter = 3;
  const float own = tests[kCentreTests - 1];
  if (!(own < kMostMisfit)) return Status::ambiguous;
  const float moved = lesser(lesser(tests[0], tests[1]), lesser(tests[2], tests[3]));
  return moved > kMuchBetter * own ? Status::measured : Status::uncertain;
}

/// The first pixel that is present in a window of a coarse plane, which serves as its rough level.
template <class Team>
SUBPIX_HD float any_pixel(const Team& team, const ShapeLattice& lattice, const PlanesFrom& planes) {
  const auto pixel = [&](int k) {
    return planes.coarse[k / lattice.cols * planes.coarse_pitch + k % lattice.cols];
  };
  return pixel(team.first(lattice.rows * lattice.cols - 1, [&](int k) { return pixel(k) == pixel(k); }));
}

/// Fits one side, and writes its outcome. A fit that judge_centre() turns down keeps its offset. `scratch`
/// holds one_side_floats().
template <class Team, class SumParts>
SUBPIX_HD void fit_one_side(const Team& team, const Setup& setup, const SideStart& side,
                            const ShapeInputs<SumParts>& inputs, float* scratch, SideWorkspace& w,
                            Outcome& out) {
  // The weights are made afresh for this many steps, ever more strictly, and then kept so that the fit
  // settles.
  constexpr int kRounds = 5;
  // The tolerance begins at the error that a neighbour's motion may have, and narrows to the side's own.
  constexpr float kWidest = 3.6F;
  constexpr float kNarrowing = 0.65F;
  constexpr float kFarthest = 1.25F;  // The fit may end this many pixels from where it began.
  // At first this share of the window's variance may be noise, or an error of its level, for each square
  // pixel of tolerance.
  constexpr float kFirstNoise = 0.37F;
  constexpr float kOverVariance = 8;  // Noise may reach this many times its variance.
  constexpr float kLeastNoise = 1e-4F;

  const ShapeLattice lattice(setup);
  const int pitch = lattice.cols + 2 * kMisfitReach;
  const auto floats = static_cast<int>(one_side_floats(setup.window));
  float* misfits = scratch + kMisfitReach * (pitch + 1);
  float* roots = misfits + floats / 2;
  team.each(floats, [&](int k) { scratch[k] = k < floats / 2 ? 0 : 1; });
  const auto under = [&](const Shape& shape, const Shape& anchor) {
    ShapedWindow samples = inputs.under(setup, side.window, shape, anchor);
    samples.robust = {roots, misfits, pitch, w.levels, w.noise, w.tolerance};
    return samples;
  };
  const ShapedWindow first = inputs.under(setup, side.window, side.shape, side.shape);
  const float pattern_level = any_pixel(team, lattice, first.pattern);
  const ShapeStart start{side.shape, side.sign, any_pixel(team, lattice, first.chip)};
  team.once([&] {
    w.levels = {};
    w.tolerance = kWidest * side.tolerance;
    w.noise = kFirstNoise * w.tolerance * w.tolerance;
    w.shape = w.anchor = side.shape;
    w.step = {Status::measured, false};
  });
  // The first pass finds the whole window's levels, the second its misfits, and the third the side's levels.
  for (int pass = 0; pass < 3; ++pass) {
    ShapedWindow samples = under(side.shape, side.shape);
    samples.rough = pass != 1;
    find_levels(team, inputs.sum_parts, samples, start, pattern_level, w);
    // Both images hold much the same ground, so they have one contrast, however little of them matches.
    if (pass == 0) team.once([&] { w.levels.gain = 1; });
    if (pass == 1) reweigh(team, lattice, misfits, roots, pitch);
  }
  for (int steps = 1; !w.step.settled; ++steps) {
    sum_under_shape<kAffineTerms>(team, inputs.sum_parts, under(w.shape, w.anchor), w.levels, w.sums);
    if (steps < kRounds) reweigh(team, lattice, misfits, roots, pitch);
    team.once([&] {
      w.step = step_shape(setup, lattice, side.shape, kAffineTerms, steps, w);
      w.step.settled = w.step.settled && (w.step.status != Status::measured || steps >= kRounds);
      if (w.step.settled) return;
      const ShapeMoments found(w.sums.all, w.levels.gain);
      const float variance = found.residual() / found.count;
      w.noise = greater(kOverVariance * variance, kLeastNoise);
      w.tolerance = greater(kNarrowing * w.tolerance, side.tolerance);
      update_levels(w);
    });
  }
  const ShapedWindow last = under(w.shape, w.anchor);
  team.each(kCentreTests, [&](int test) { w.centre[test] = test_centre(last, test); });
  team.once([&] {
    // A fit that strays has found some compromise, or another period of a pattern, and not its side.
    const bool strayed = longer(w.shape.at - side.shape.at) > kFarthest;
    out = {{.status = strayed ? Status::no_peak : w.step.status}};
    if (out.match.status != Status::measured) return;
    describe_peak(lattice, ShapeMoments(w.sums.all, w.levels.gain), side.sign, w);
    w.evidence.rival = 0;
    out = conclude(setup, side.window, {Status::measured, true, 1, 0, kNan, {}, {}}, w.evidence, nullptr);
    if (out.match.status == Status::measured) out.match.status = judge_centre(w.centre);
  });
}

}  // namespace subpix::offsets
