// Tests of whether a window's motion curves, from the pulls of its parts. A quadratic shape nearly doubles
// the noise of an offset, so it is fitted only where they say so.
#pragma once

#include <cmath>

#include "dsp/cholesky.h"
#include "offsets/refine/error_bar.h"
#include "offsets/refine/shape_sums.h"

namespace subpix::offsets {

/// Whether the second-order terms explain more of the parts' pulls than chance would. What they leave is the
/// measure of chance, so this assumes nothing of the noise.
SUBPIX_HD bool shows_bend(const Evidence& evidence) {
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
    return false;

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
  return score > kChance && largest > kHarmless * kHarmless;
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

/// Whether an affine fit leaves enough unexplained that a quadratic one is worth trying.
SUBPIX_HD bool may_be_bent(const Setup& setup, const Evidence& affine) {
  constexpr float kLeastParts = 6;  // Texture in fewer parts cannot hold six terms in place.
  const Agreement agreement = weigh_parts(affine);
  return agreement.parts >= kLeastParts &&
         (is_scattered(setup, affine.peak, agreement) || shows_bend(affine));
}

}  // namespace subpix::offsets
