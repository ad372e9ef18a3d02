// The refiner: fits a window's shape by Gauss-Newton steps, on the pixels that both images have. It takes the
// windows that have gaps, and those whose rigid match shows deformation. The shape is affine at first, and
// becomes quadratic if the motion curves.
#pragma once

#include <cmath>

#include "offsets/refine/bend.h"
#include "offsets/refine/shape_step.h"

namespace subpix::offsets {

enum class FitStage : unsigned char {
  affine,
  quadratic,
  around,  ///< The shape has settled, and the correlation is evaluated around it.
  done
};

struct FitWorkspace : ShapeWorkspace {
  FitStage stage;
  int evaluations;  ///< The evaluations are counted afresh in each stage.
  Shape settled;    ///< The shape that `evidence` describes.
  float fall[3];    ///< How far the correlation falls 1.5 px from the peak: down, across and diagonally.
};

/// Whether the fit is so uncertain that its summit may be a ripple of noise; see allow_for_ripples().
SUBPIX_HD bool may_be_ripple(const Setup& setup, const Refined& peak) {
  constexpr float kVariance = 0.003F;  // square pixels
  const dsp::Symmetric noise = noise_covariance(setup, peak);
  return greater(noise.down, noise.across) > kVariance;
}

/// Whether a quadratic fit is so much better than the affine one in `w.evidence` that it is worth its noise.
SUBPIX_HD bool bend_is_borne_out(const Setup& setup, const ShapeLattice& lattice, const ShapeWorkspace& w) {
  // Six terms reach this score by chance in 1 window of 3,000. If the parts show the bend too, then the
  // residuals need not be taken as correlated, which makes a score count four times as much.
  constexpr float kChance = 25;
  constexpr float kShownByParts = 4;

  const ShapeMoments found(w.sums.all, w.levels.gain);
  const float left = (1 - w.evidence.peak.value) / greater(1 - found.correlation(), 1e-7F);
  const float score = residual_grains(setup, lattice, found) * std::log(left);
  return score > kChance || (kShownByParts * score > kChance && shows_bend(w.evidence));
}

/// Acts on one evaluation in the affine or the quadratic stage. If the quadratic fit fails, the affine
/// stands.
SUBPIX_HD void advance_fit(const Setup& setup, const ShapeLattice& lattice, const ShapeStart& start,
                           FitWorkspace& w) {
  const bool affine = w.stage == FitStage::affine;
  const int terms = affine ? (setup.with.shapes ? kAffineTerms : 1) : kQuadraticTerms;
  const Step step = step_shape(setup, lattice, start.shape, terms, w.evaluations, w);
  if (!step.settled) return update_levels(w);
  w.evaluations = 0;
  w.stage = FitStage::done;
  if (step.status != Status::measured && affine) {
    w.evidence.peak = {step.status, {}, kNan, {}, 1, 0};
    return;
  }
  if (step.status == Status::measured && (affine || bend_is_borne_out(setup, lattice, w))) {
    describe_peak(lattice, ShapeMoments(w.sums.all, w.levels.gain), start.sign, w);
    w.settled = w.shape;
  }
  w.shape = w.anchor = w.settled;
  if (affine && setup.with.shapes && may_be_bent(setup, w.evidence)) {
    w.stage = FitStage::quadratic;
  } else if (may_be_ripple(setup, w.evidence.peak)) {
    w.stage = FitStage::around;
  }
}

/// Fits the shape, and leaves the result in `w.evidence`, all but its rival.
template <class Team, class SumParts>
SUBPIX_HD void fit_shape(const Team& team, const Setup& setup, const Window& window, const ShapeStart start,
                         float pattern_level, const ShapeInputs<SumParts>& inputs, FitWorkspace& w) {
  constexpr float kWide = 1.5F;  // pixels, as in wide_curvature()
  constexpr int kWideEvaluations = 6;

  const ShapeLattice lattice(setup);
  find_levels(team, inputs.sum_parts, inputs.under(setup, window, start.shape, start.shape), start,
              pattern_level, w);
  team.once([&] {
    w.shape = w.anchor = start.shape;
    w.stage = FitStage::affine;
    w.evaluations = 0;
    w.fall[0] = w.fall[1] = w.fall[2] = 0;
  });
  // One loop takes every stage, so that each kind of sum is compiled once.
  while (w.stage != FitStage::done) {
    const int axis = w.evaluations / 2;
    const float reach = w.stage == FitStage::around ? (w.evaluations % 2 == 0 ? kWide : -kWide) : 0;
    Shape trial = w.shape;
    trial.at = trial.at + dsp::Vector{axis != 1 ? reach : 0, axis != 0 ? reach : 0};
    const ShapedWindow samples = inputs.under(setup, window, trial, w.anchor);
    if (w.stage == FitStage::quadratic) {
      sum_under_shape<kQuadraticTerms>(team, inputs.sum_parts, samples, w.levels, w.sums);
    } else {
      sum_under_shape<kAffineTerms>(team, inputs.sum_parts, samples, w.levels, w.sums);
    }
    team.once([&] {
      ++w.evaluations;
      if (w.stage != FitStage::around) return advance_fit(setup, lattice, start, w);
      w.fall[axis] += w.evidence.peak.value - ShapeMoments(w.sums.all, w.levels.gain).correlation();
      if (w.evaluations < kWideEvaluations) return;
      w.evidence.wide =
          1 / (kWide * kWide) * dsp::Symmetric{w.fall[0], w.fall[1], (w.fall[2] - w.fall[0] - w.fall[1]) / 2};
      w.stage = FitStage::done;
    });
  }
}

}  // namespace subpix::offsets
