// The covariance of a refined offset, from the disagreement of the window's parts.
#pragma once

#include "offsets/refine/workspace.h"

namespace subpix::offsets {

/// The curvature from the peak to the edges of the patch, 1.5 px away, per square pixel.
SUBPIX_HD dsp::Symmetric wide_curvature(const Workspace& w) {
  constexpr int kLast = dsp::kPatchSide - 1;
  constexpr float kReachSquared = 0.25F * dsp::kPatchReach * dsp::kPatchReach;
  const auto at = [&](int y, int x) { return w.surface[y * dsp::kPatchSide + x]; };
  dsp::Symmetric fall{2 * w.result.value, 2 * w.result.value,
                      (at(0, kLast) + at(kLast, 0) - at(0, 0) - at(kLast, kLast)) / 4};
  for (int k = 0; k <= kLast; ++k) {
    fall.down -= w.across.value[k] * (at(0, k) + at(kLast, k));
    fall.across -= w.down.value[k] * (at(k, 0) + at(k, kLast));
  }
  return {fall.down / kReachSquared, fall.across / kReachSquared, fall.mixed / kReachSquared};
}

/// Turns each part's cross sums into its share of the fit, and finds how that share pulls on the peak.
/// With both images normalised over the window, the share is the sum of t b - c b^2 / 2: its slope is the
/// residual t - c b times the gradient of b, and so is free of the image's own contrast.
template <class Team>
SUBPIX_HD void share_out(const Team& team, const Rect& window, const Workspace& w, Evidence& out) {
  team.each(kParts, [&](int index) {
    if (index == 0) {
      out.wide = wide_curvature(w);
      out.extrapolation = 1;
      out.leverage = {kNan, kNan, kNan, kNan};
      out.bent = false;
    }
    const PartSums& part = w.parts[index];
    const auto samples = static_cast<float>(fine_part(window, index).area());
    const float pattern_sum = part.pattern[0] - samples * w.pattern_mean;
    const auto chip_squares = [&](int lag) {
      const float mean = w.chip_mean[lag];
      return part.squares[lag] - mean * (2 * part.sums[lag] - samples * mean);
    };
    float share[dsp::kPatchArea];
    for (int lag = 0; lag < dsp::kPatchArea; ++lag) {
      const float mean = w.chip_mean[lag];
      const float cross = part.cross[lag] - w.pattern_mean * part.sums[lag] - mean * pattern_sum;
      const float squares = chip_squares(lag);
      share[lag] =
          (cross * w.pattern_scale - 0.5F * w.result.value * squares * w.chip_scale[lag]) * w.chip_scale[lag];
    }
    out.shares[index] = dsp::interpolate(share, w.down, w.across);
    constexpr int kMiddle = dsp::kPatchArea / 2;
    const float chip = chip_squares(kMiddle) * w.chip_scale[kMiddle] * w.chip_scale[kMiddle];
    const float pattern = part.pattern[1] - w.pattern_mean * (part.pattern[0] + pattern_sum);
    out.energies[index] = {out.shares[index].value + 0.5F * w.result.value * chip,
                           pattern * w.pattern_scale * w.pattern_scale, chip};
  });
}

/// What one part would do to the peak.
struct Pull {
  dsp::Vector step;   ///< How far it would move the peak, in pixels.
  float weight;       ///< Its share of the curvature.
  dsp::Vector place;  ///< Its distance from the window's centre, counted in parts.
};

SUBPIX_HD void find_pulls(const Evidence& evidence, Pull (&pulls)[kParts]) {
  constexpr float kMiddle = (kPartsPerSide - 1) / 2.0F;
  // The shares count half pixels, so the curvature must too.
  const dsp::Symmetric inverse = (0.25F * evidence.peak.curvature).inverse();
  dsp::Vector slope{};
  for (const dsp::LocalSurface& share : evidence.shares) slope = slope + share.slope;
  const dsp::Vector rest = inverse * slope;
  for (int k = 0; k < kParts; ++k) {
    const dsp::Symmetric& own = evidence.shares[k].curvature;
    const float weight =
        (inverse.down * own.down + inverse.across * own.across) / 2 + inverse.mixed * own.mixed;
    pulls[k] = {
        0.5F * (inverse * (evidence.shares[k].slope - own * rest)),
        greater(weight, 0.0F),
        {static_cast<float>(k / kPartsPerSide) - kMiddle, static_cast<float>(k % kPartsPerSide) - kMiddle}};
  }
}

/// What the parts' pulls say of a match.
struct Agreement {
  dsp::Symmetric covariance;  ///< The offset's covariance, in square pixels.
  bool deformed;              ///< The pulls have a trend that is both significant and large enough to matter.
  float parts;                ///< See Outcome.
  float inner;
  dsp::Vector centroid;
};

/// The covariance is the sandwich estimator: the scatter of the parts' pulls, which assumes nothing of the
/// noise. Under steady shear they pull opposite ways and cancel, so that trend is fitted and left out. What
/// remains of it is the error of measuring where the texture is, and not at the window's centre.
SUBPIX_HD_ONCE Agreement weigh_parts(const Evidence& evidence) {
  // One rigid window in 100 reaches this score, which has 4 degrees of freedom.
  constexpr float kTrendChance = 18;
  // A trend of fewer pixels at the window's corners does the peak no harm.
  constexpr float kTrendCorner = 0.1F;
  constexpr float kMaxLeverage = 0.9F;
  constexpr float kClearlyLower = 3;         // Chance gives this ratio in 1 window of 300.
  constexpr float kChanceImbalance = 0.25F;  // The unit is a part's side, squared.
  constexpr float kPartSpread = 1 / 12.0F;   // This is the variance of the positions within a part.
  // All parts share this error, in pixels, so their scatter misses it.
  constexpr float kInterpolationError = 0.001F;

  Pull pulls[kParts];
  find_pulls(evidence, pulls);
  float weights = 0;
  float square_weights = 0;
  float inner = 0;
  dsp::Vector centroid{};
  for (int k = 0; k < kParts; ++k) {
    const Pull& pull = pulls[k];
    weights += pull.weight;
    square_weights += pull.weight * pull.weight;
    inner += is_inner(k) ? pull.weight : 0;
    centroid = centroid + pull.weight * pull.place;
  }
  centroid = (1 / weights) * centroid;

  dsp::Symmetric spread{kPartSpread, kPartSpread, 0};
  dsp::Vector down{};
  dsp::Vector across{};
  for (Pull& pull : pulls) {
    pull.place = pull.place - centroid;
    spread = spread + pull.weight * square(pull.place);
    down = down + pull.step.down * pull.place;
    across = across + pull.step.across * pull.place;
  }
  const dsp::Symmetric inverse = spread.inverse();
  down = inverse * down;
  across = inverse * across;
  const auto trend = [&](const dsp::Vector& place) {
    return dsp::Vector{dot(down, place), dot(across, place)};
  };

  dsp::Symmetric scatter{};
  for (const Pull& pull : pulls) {
    // A part draws the fit toward itself, which hides that share of its error.
    const float leverage = lesser(pull.weight * (1 + dot(pull.place, inverse * pull.place)), kMaxLeverage);
    scatter = scatter + 1 / (1 - leverage) * square(pull.step - pull.weight * trend(pull.place));
  }
  // Once shear moves the outer parts off their peaks, their pulls are far from linear, but those of opposite
  // parts still cancel. Pairs give a rougher estimate, so it serves only where it is clearly lower.
  dsp::Symmetric paired{};
  for (int k = 0; k < kParts / 2; ++k) {
    const Pull& one = pulls[k];
    const Pull& other = pulls[kParts - 1 - k];
    paired = paired + 1 / (1 - lesser((one.weight + other.weight) / weights, kMaxLeverage)) *
                          square(one.step + other.step);
  }
  const bool nonlinear = scatter.down + scatter.across > kClearlyLower * (paired.down + paired.across);
  // The pairs show a chance imbalance of the texture already, but not all of a lopsided window's.
  const float lopsided = nonlinear ? greater(1 - kChanceImbalance / dot(centroid, centroid), 0.0F) : 1;
  const dsp::Symmetric noise =
      (nonlinear ? paired : scatter) + kInterpolationError * kInterpolationError * dsp::Symmetric{1, 1, 0};

  const dsp::Vector drift = trend(centroid);
  const float score = dot(down, spread * down) / noise.down + dot(across, spread * across) / noise.across;
  const float corner = kPartsPerSide / 2.0F *
                       greater(std::fabs(down.down) + std::fabs(down.across),
                               std::fabs(across.down) + std::fabs(across.across));
  const bool matters = corner > kTrendCorner || 4 * dot(drift, drift) > noise.down + noise.across;
  // A bend takes three more of the 13 degrees of freedom that the trend leaves.
  const float spent = evidence.bent ? 1.3F : 1;
  return {spent * evidence.extrapolation * noise + lopsided * square(drift), score > kTrendChance && matters,
          weights * weights / square_weights, inner / weights, centroid};
}

/// The covariance if all that the images do not share were the sensor's noise.
SUBPIX_HD dsp::Symmetric noise_covariance(const Setup& setup, const Refined& peak) {
  const float grains = peak.present * static_cast<float>(setup.window.area()) / setup.noise_grain;
  return (1 - peak.value * peak.value) / (peak.value * grains) * peak.curvature.inverse();
}

/// Raises a covariance to that of white noise. The scatter of few parts can be small by luck, but no error is
/// below that of noise.
SUBPIX_HD dsp::Symmetric at_least(const dsp::Symmetric& white, const dsp::Symmetric& covariance) {
  const float lacking = 1 - (covariance.down + covariance.across) / (white.down + white.across);
  return lacking > 0 ? covariance + lacking * white : covariance;
}

/// Where only broad features match, the summit is a ripple of noise on their peak, and its sharpness says
/// nothing of where that peak lies. The sign is an error bar near the ripple's own width; the wide curvature
/// then takes over.
SUBPIX_HD dsp::Symmetric allow_for_ripples(const Evidence& evidence, const dsp::Symmetric& covariance) {
  // At this variance, in square pixels, noise makes 40% of a sharp curvature.
  constexpr float kRippleVariance = 0.03F;

  const float ratio = greater(covariance.down, covariance.across) / kRippleVariance;
  const float share = lesser(ratio * ratio, 1.0F);
  const dsp::Symmetric& k = evidence.peak.curvature;
  const dsp::Symmetric blend = (1 - share) * k + share * evidence.wide;
  if (!blend.positive()) return {kInfinity, kInfinity, 0};
  const dsp::Symmetric inverse = blend.inverse();
  const dsp::Vector down = k * dsp::Vector{inverse.down, inverse.mixed};
  const dsp::Vector across = k * dsp::Vector{inverse.mixed, inverse.across};
  return {dot(down, covariance * down), dot(across, covariance * across), dot(down, covariance * across)};
}

}  // namespace subpix::offsets
