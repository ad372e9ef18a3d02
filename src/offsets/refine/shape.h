// The refiner: fits a window's shape by Gauss-Newton steps, on the pixels that both images have. It takes the
// windows that have gaps, and those whose rigid match shows deformation. The shape is affine, or
// quadratic if the motion curves.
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
  int evaluations;     ///< The evaluations are counted afresh in each stage.
  bool bend_expected;  ///< The window's parts or its neighbours show that the motion curves.
  bool may_bend;       ///< No quadratic shape has been tried yet.
  Shape retreat;       ///< Where the affine fit goes on from, if a quadratic one fails.
  float fall[3];       ///< How far the correlation falls 1.5 px from the peak: down, across and diagonally.
};

/// Whether the fit is so uncertain that its summit may be a ripple of noise; see allow_for_ripples().
SUBPIX_HD bool may_be_ripple(const Setup& setup, const Refined& peak) {
  constexpr float kVariance = 0.003F;  // square pixels
  const dsp::Symmetric noise = noise_covariance(setup, peak);
  return greater(noise.down, noise.across) > kVariance;
}

/// Chooses the first shape and stage. The parts of a rigid match, if there is one, have taken a step already.
SUBPIX_HD_ONCE void begin_fit(const Setup& setup, const Window& window, const Shape& start,
                              const Evidence* rigid, FitWorkspace& w) {
  constexpr float kLongest = 1.5F;  // Parts that pull by more pixels than this have lost their peaks.
  w.shape = w.retreat = start;
  w.stage = FitStage::affine;
  w.bend_expected = window.curved;
  if (rigid != nullptr) {
    PartsFit parts = fit_parts(*rigid, setup.window);
    w.bend_expected = w.bend_expected || parts.shows_bend;
    parts.shape.at = parts.shape.at + start.at;
    // The parts of a deformed window lie on other axes. Few parts would take their noise for a shape.
    if (start.gradient == Gradient{} && weigh_parts(*rigid).parts >= kEvenTexture &&
        distance(start, parts.shape, ShapeLattice(setup)) < kLongest) {
      w.shape = parts.shape;
      if (parts.shows_bend) w.stage = FitStage::quadratic;
    }
  }
  w.anchor = w.shape;
  w.may_bend = setup.with.shapes && w.stage == FitStage::affine;
  w.evaluations = 0;
  w.fall[0] = w.fall[1] = w.fall[2] = 0;
}

/// Acts on one evaluation in the affine or the quadratic stage. If a quadratic fit fails, or proves needless,
/// an affine one follows.
SUBPIX_HD_ONCE void advance_fit(const Setup& setup, const ShapeLattice& lattice, const ShapeStart& start,
                                FitWorkspace& w) {
  const Shape evaluated = w.shape;
  if (w.may_bend && is_worth_bending(setup, lattice, evaluated, w.bend_expected, w)) {
    w.stage = FitStage::quadratic;
    w.may_bend = false;
    w.evaluations = 1;
  }
  const bool quadratic = w.stage == FitStage::quadratic;
  const int terms = quadratic ? kQuadraticTerms : (setup.with.shapes ? kAffineTerms : 1);
  const Step step = step_shape(setup, lattice, start.shape, terms, w.evaluations, w);
  if (!step.settled) return update_levels(w);

  w.evaluations = 0;
  const bool measured = step.status == Status::measured;
  if (measured) describe_peak(lattice, ShapeMoments(w.sums.all, w.levels.gain), start.sign, w);
  if (quadratic && !(measured && is_worth_bending(setup, lattice, evaluated, w.bend_expected, w))) {
    w.stage = FitStage::affine;
    w.shape = w.anchor = measured ? Shape{w.shape.at, w.shape.gradient} : w.retreat;
    return;
  }
  if (!measured) w.evidence.peak = {step.status, {}, kNan, {}, 1, 0};
  w.anchor = w.shape;
  if (measured && w.may_bend && may_be_bent(setup, w.evidence)) {
    w.stage = FitStage::quadratic;
    w.may_bend = false;
    w.retreat = w.shape;
    return;
  }
  w.stage = measured && may_be_ripple(setup, w.evidence.peak) ? FitStage::around : FitStage::done;
}

/// Fits the shape, and leaves the result in `w.evidence`, all but its rival. `rigid` is the evidence of a
/// rigid match at the start, or null.
template <class Team, class SumParts>
SUBPIX_HD void fit_shape(const Team& team, const Setup& setup, const Window& window, const ShapeStart start,
                         const Evidence* rigid, float pattern_level, const ShapeInputs<SumParts>& inputs,
                         FitWorkspace& w) {
  constexpr float kWide = 1.5F;  // pixels, as in wide_curvature()
  constexpr int kWideEvaluations = 6;
  const ShapeLattice lattice(setup);
  team.once([&] { begin_fit(setup, window, start.shape, rigid, w); });
  ShapedWindow first = inputs.under(setup, window, w.shape, w.shape);
  first.rough = true;
  find_levels(team, inputs.sum_parts, first, start, pattern_level, w);
  // One loop takes every stage, so that the sums are compiled once.
  while (w.stage != FitStage::done) {
    const int axis = w.evaluations / 2;
    const float reach = w.stage == FitStage::around ? (w.evaluations % 2 == 0 ? kWide : -kWide) : 0;
    Shape trial = w.shape;
    trial.at = trial.at + dsp::Vector{axis != 1 ? reach : 0, axis != 0 ? reach : 0};
    sum_under_shape<kQuadraticTerms>(team, inputs.sum_parts, inputs.under(setup, window, trial, w.anchor),
                                     w.levels, w.sums);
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
