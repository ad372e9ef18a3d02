// Tests of whether a window's motion curves. A quadratic shape nearly doubles the noise of an offset, so it
// is fitted only where they say so.
#pragma once

#include <cmath>

#include "dsp/cholesky.h"
#include "offsets/refine/error_bar.h"
#include "offsets/refine/shape_step.h"

namespace subpix::offsets {

/// A quadratic surface through the pulls of a rigid match's parts.
struct PartsFit {
  /// The second-order terms explain more than chance would. What they leave is the measure of chance, so this
  /// assumes nothing of the noise.
  bool shows_bend = false;
  Shape shape{};  ///< What the parts add to the rigid match. It is affine unless they show a bend.
};

SUBPIX_HD_ONCE PartsFit fit_parts(const Evidence& evidence, Size window) {
  // One window in 350 reaches this score, which has 6 degrees of freedom.
  constexpr float kChance = 20;
  // Bartlett's factor for 3 terms tested against 10 degrees of freedom, which makes the score chi-squared.
  constexpr float kBartlett = 10.5F;
  constexpr float kLeastWeight =
      0.004F;  // A part with less of the window's texture is taken to have this much.
  // A bend that scatters the parts by fewer pixels does the offset no harm.
  constexpr float kHarmless = 0.004F;

  Pull pulls[kParts];
  find_pulls(evidence, pulls);
  float moments[ShapeSums::moments(kQuadraticTerms)]{};
  float sides[2][kQuadraticTerms]{};
  float squares[2]{};
  for (const Pull& pull : pulls) {
    const auto [y, x] = pull.place;
    const float terms[]{1, y, x, y * y, y * x, x * x};
    const float weight = greater(pull.weight, kLeastWeight);
    SUBPIX_FLAT
    for (int k = 0; k < kQuadraticTerms; ++k) {
      moments[k] += weight * terms[k];
      sides[0][k] += pull.step.down * terms[k];
      sides[1][k] += pull.step.across * terms[k];
    }
    // Each higher moment is y y times a term, or x x times one of the last terms of a degree.
    constexpr int kFactors[][2]{{3, 1}, {3, 2}, {5, 1}, {5, 2}, {3, 3}, {3, 4}, {3, 5}, {5, 4}, {5, 5}};
    SUBPIX_FLAT
    for (int k = 0; k < 9; ++k)
      moments[kQuadraticTerms + k] += weight * terms[kFactors[k][0]] * terms[kFactors[k][1]];
    squares[0] += pull.step.down * pull.step.down / weight;
    squares[1] += pull.step.across * pull.step.across / weight;
  }
  dsp::Cholesky<kQuadraticTerms> system{};
  if (!system.factor(kQuadraticTerms, [&](int i, int j) { return moments[ShapeSums::moment(i, j)]; }))
    return {};

  float score = 0;
  float largest = 0;
  for (int axis = 0; axis < 2; ++axis) {
    system.whiten(sides[axis]);
    float explained[2]{};
    for (int k = 0; k < kQuadraticTerms; ++k) explained[k / kAffineTerms] += sides[axis][k] * sides[axis][k];
    const float left = greater(squares[axis] - explained[0] - explained[1], 1e-4F * squares[axis]);
    score += kBartlett * std::log(1 + explained[1] / left);
    largest = greater(largest, explained[1]);
  }
  const bool bent = score > kChance && largest > kHarmless * kHarmless;

  system.size = bent ? kQuadraticTerms : kAffineTerms;
  for (auto& side : sides) system.substitute(side);
  const auto term = [&](int k, float scale) { return scale * dsp::Vector{sides[0][k], sides[1][k]}; };
  const float per_row = kPartsPerSide / static_cast<float>(window.rows);
  const float per_col = kPartsPerSide / static_cast<float>(window.cols);
  // A part's pull is the mean over its area, within which y y and x x average a twelfth more.
  return {bent,
          {term(0, 1) - term(3, 1 / 12.0F) - term(5, 1 / 12.0F),
           gradient_of(term(1, per_row), term(2, per_col)),
           {term(3, per_row * per_row), term(4, per_row * per_col), term(5, per_col * per_col)}}};
}

/// Whether the parts disagree far more than noise explains. Once deformation has moved the outer parts off
/// their peaks, their pulls show no pattern, but only this.
SUBPIX_HD bool is_scattered(const Setup& setup, const Refined& peak, const Agreement& agreement) {
  constexpr float kScattered = 0.05F;  // pixels
  constexpr float kOverNoise = 9;
  const dsp::Symmetric noise = noise_covariance(setup, peak);
  return agreement.covariance.down + agreement.covariance.across >
         greater(kScattered * kScattered, kOverNoise * (noise.down + noise.across));
}

/// The number of parts that share an evaluation's texture, as in Outcome.
SUBPIX_HD float textured_parts(const ShapeSums& sums) {
  float total = 0;
  float squares = 0;
  for (const ShapeSums::Products& part : sums.parts) {
    const dsp::Symmetric own = ShapeSums::stiffness(part, 0);
    const float texture = greater(own.down + own.across, 0.0F);
    total += texture;
    squares += texture * texture;
  }
  return total * total / squares;
}

/// Six terms would fit whatever changes in fewer features than this, such as a radar's bright targets.
inline constexpr float kLeastBendParts = 6;

/// Whether an affine fit leaves so much unexplained that a quadratic one is worth trying. A strong curve
/// takes the outer parts off their peaks, and then no evaluation predicts what a bend would gain.
SUBPIX_HD bool may_be_bent(const Setup& setup, const Evidence& affine) {
  const Agreement agreement = weigh_parts(affine);
  return agreement.parts >= kLeastBendParts && is_scattered(setup, affine.peak, agreement);
}

/// Whether the best quadratic shape fits so much better than the best affine one that it is worth its noise.
/// Both are predicted from the last evaluation, which must have had the quadratic sums. The bar is lower if a
/// bend is `expected` on other evidence.
SUBPIX_HD_ONCE bool is_worth_bending(const Setup& setup, const ShapeLattice& lattice, const Shape& evaluated,
                                     bool expected, ShapeWorkspace& w) {
  // Six terms reach these scores by chance in 1 window of 3,000, and in 1 of 50.
  constexpr float kChance = 25;
  constexpr float kIfExpected = 15;
  // A bend raises the variance at the centre 3.5 times on even texture. Sparse texture cannot hold it in
  // place.
  constexpr float kMostExtrapolation = 15;
  constexpr float kLeastLeft = 0.02F;  // No step is trusted to leave a smaller share of the residual.
  constexpr int kFirstBend = 2 * kAffineTerms;
  const ShapeSums::Sums& sums = w.sums.all;
  if (!expected && !(textured_parts(w.sums) >= kLeastBendParts)) return false;
  if (!w.system.factor(kMostUnknowns, [&](int i, int j) { return ShapeSums::normal_entry(sums, i, j); }))
    return false;
  const auto edges = at_edges(evaluated, lattice.centre);
  float step[kMostUnknowns];
  float bend[kMostUnknowns];
  for (int term = 0; term < kQuadraticTerms; ++term) {
    put_pair(-1 * ShapeSums::pull(sums, term), term, step);
    put_pair(edges[term], term, bend);
  }
  w.system.whiten(step);
  w.system.colour(bend);
  float by_affine = 0;
  float by_step = 0;
  float by_bend = 0;
  for (int i = 0; i < kMostUnknowns; ++i) {
    by_step += step[i] * step[i];
    if (i < kFirstBend) by_affine = by_step;
    if (i >= kFirstBend) by_bend += (bend[i] + step[i]) * (bend[i] + step[i]);
  }
  // Far from the affine fit, the prediction means little.
  if (by_bend < by_affine) return false;
  const ShapeMoments found(sums, w.levels.gain);
  const float residual = greater(found.residual(), 1e-7F * found.chip) / found.gain;
  const float gained = std::log(1 + by_bend / greater(residual - by_step, kLeastLeft * residual));
  const bool significant = expected ? pixels_in(lattice, found) * gained > kIfExpected
                                    : residual_grains(setup, lattice, found) * gained > kChance;
  if (!significant) return false;
  const auto [down, across] = w.system.variances<2>();
  return extrapolation(w, down, across) < kMostExtrapolation;
}

}  // namespace subpix::offsets
