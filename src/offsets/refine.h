// Refines a whole-pixel candidate on the fine planes, and gives it an error bar.
#pragma once

#include <cmath>

#include "dsp/peak_fit.h"
#include "offsets/search.h"

namespace subpix::offsets {

/// A window is summed in 4 x 4 parts, whose disagreement gives the error bar.
inline constexpr int kPartsPerSide = 4;
inline constexpr int kParts = kPartsPerSide * kPartsPerSide;

/// The window has 2 n - 1 half-pixel samples on a side of n pixels, which keeps its centre where it was.
/// Parts begin on whole pixels.
constexpr Rect fine_part(const Rect& window, int part) {
  const auto edge = [](Index length, int k) {
    return lesser(2 * (k * length / kPartsPerSide), 2 * length - 1);
  };
  const int i = part / kPartsPerSide;
  const int j = part % kPartsPerSide;
  return moved(
      between(edge(window.rows, i), edge(window.cols, j), edge(window.rows, i + 1), edge(window.cols, j + 1)),
      2 * window.row, 2 * window.col);
}

/// Asks a back end for the sums at the 7 x 7 half-pixel lags around one offset.
struct FineRequest {
  Rect window;
  Pixel offset;  ///< Half pixels.
  float pattern_level;
  float chip_level;

  [[nodiscard]] constexpr Rect chip(const Rect& part) const {
    return grown(moved(part, offset.row, offset.col), dsp::kPatchReach, dsp::kPatchReach);
  }
};

/// One part's sums, without the request's levels. NaN in either plane must reach them.
struct PartSums {
  static constexpr int kFloats = 64;  // 7 x 7 lags, and room for a vector to overrun

  float cross[kFloats];
  float sums[kFloats];
  float squares[kFloats];
  float pattern[2];  ///< Its sum, and its sum of squares.
};

struct Refined {
  Status status;
  dsp::Vector at;            ///< Pixels from the middle of the search.
  float value;               ///< The correlation; NaN unless measured.
  dsp::Symmetric curvature;  ///< Per square pixel.
  dsp::Symmetric covariance;
};

/// A team's memory for refining.
struct Workspace {
  PartSums parts[kParts];

  float pattern_mean;
  float pattern_scale;  ///< One over the root of the summed squares about the mean.
  float chip_mean[dsp::kPatchArea];
  float chip_scale[dsp::kPatchArea];
  float surface[dsp::kPatchArea];
  float shaped[dsp::kPatchArea];

  HalfLag centre;
  bool settled;
  dsp::AxisWeights down;
  dsp::AxisWeights across;
  dsp::Local shares[kParts];
  Refined result;
};

/// Fills the surface of zero-mean normalised correlations.
template <class Team>
SUBPIX_HD void normalise(const Team& team, const Setup& setup, Workspace& w) {
  const auto samples = static_cast<float>((2 * setup.window.rows - 1) * (2 * setup.window.cols - 1));
  const auto scale = [&](float sum, float squares) {
    const float spread = squares - sum * (sum / samples);
    return spread <= kFlatShare * squares ? 0 : 1 / std::sqrt(spread);  // NaN stays NaN
  };
  team.once([&] {
    float sum = 0;
    float squares = 0;
    for (const PartSums& part : w.parts) {
      sum += part.pattern[0];
      squares += part.pattern[1];
    }
    w.pattern_mean = sum / samples;
    w.pattern_scale = scale(sum, squares);
  });
  team.each(dsp::kPatchArea, [&](int lag) {
    LagSums all;
    for (const PartSums& part : w.parts) {
      all.cross += part.cross[lag];
      all.sum += part.sums[lag];
      all.squares += part.squares[lag];
    }
    w.chip_mean[lag] = all.sum / samples;
    w.chip_scale[lag] = scale(all.sum, all.squares);
    const float c = (all.cross - w.pattern_mean * all.sum) * w.pattern_scale * w.chip_scale[lag];
    w.surface[lag] = c;
    // The moduli of speckle correlate as 0.915 x + 0.085 x^2, nearly, where x is the intensities'
    // correlation. Only x is band-limited, so it is what we interpolate. Its peak lies at the same place.
    w.shaped[lag] = setup.moduli ? c - 0.085F * c * c : c;
  });
}

/// Finds the peak near the middle of the surface, or else moves `w.centre` toward a better place.
SUBPIX_HD void locate(const Setup& setup, bool last_try, Workspace& w) {
  // Samples from the middle within which the interpolant's error stays near 0.001 px.
  constexpr float kTrusted = 0.6F;

  const auto fail = [&](Status status) {
    w.result.status = status;
    w.result.value = kNan;
    w.settled = true;
  };
  int best = dsp::kPatchArea / 2;
  bool complete = true;
  for (int lag = 0; lag < dsp::kPatchArea; ++lag) {
    complete &= std::fabs(w.surface[lag]) < kInfinity;
    if (w.surface[lag] > w.surface[best]) best = lag;
  }
  if (!complete) return fail(Status::no_data);

  const dsp::Summit summit = dsp::climb(setup.peak_kernel, w.shaped);
  w.down = setup.peak_kernel.at(summit.at.down);
  w.across = setup.peak_kernel.at(summit.at.across);
  const dsp::Local top = dsp::interpolate(w.surface, w.down, w.across);
  const dsp::Vector at{(static_cast<float>(w.centre.down) + summit.at.down) / 2,
                       (static_cast<float>(w.centre.across) + summit.at.across) / 2};

  HalfLag move{best / dsp::kPatchSide - dsp::kPatchReach, best % dsp::kPatchSide - dsp::kPatchReach};
  const bool higher_elsewhere =
      greater(std::abs(move.down), std::abs(move.across)) > 1 && w.surface[best] > top.value;
  if (!higher_elsewhere) {
    const bool near = greater(std::fabs(summit.at.down), std::fabs(summit.at.across)) <= kTrusted;
    if (summit.found && top.curvature.positive() && (near || last_try)) {
      if (std::fabs(at.down) > static_cast<float>(setup.search.rows) ||
          std::fabs(at.across) > static_cast<float>(setup.search.cols)) {
        return fail(Status::edge);
      }
      const dsp::Symmetric& k = top.curvature;
      w.result = {Status::measured, at, lesser(top.value, 1.0F), {4 * k.down, 4 * k.across, 4 * k.mixed}, {}};
      w.settled = true;
      return;
    }
    move = {static_cast<int>(std::rint(summit.at.down)), static_cast<int>(std::rint(summit.at.across))};
  }

  const auto down = static_cast<int>(2 * setup.search.rows);
  const auto across = static_cast<int>(2 * setup.search.cols);
  const HalfLag wanted{w.centre.down + move.down, w.centre.across + move.across};
  if (std::abs(wanted.down) > down || std::abs(wanted.across) > across) return fail(Status::edge);
  if (wanted == w.centre || last_try) return fail(Status::no_peak);
  w.centre = wanted;
  w.settled = false;
}

/// Turns each part's cross sums into its share of the fit, and finds how that share pulls on the peak.
/// With both images normalised over the window, the share is the sum of t b - c b^2 / 2: its slope is the
/// residual t - c b times the gradient of b, and so is free of the image's own contrast.
template <class Team>
SUBPIX_HD void share_out(const Team& team, const Rect& window, Workspace& w) {
  team.each(kParts, [&](int index) {
    PartSums& part = w.parts[index];
    const auto samples = static_cast<float>(fine_part(window, index).area());
    const float pattern_sum = part.pattern[0] - samples * w.pattern_mean;
    float share[dsp::kPatchArea];
    for (int lag = 0; lag < dsp::kPatchArea; ++lag) {
      const float mean = w.chip_mean[lag];
      const float cross = part.cross[lag] - w.pattern_mean * part.sums[lag] - mean * pattern_sum;
      const float squares = part.squares[lag] - mean * (2 * part.sums[lag] - samples * mean);
      share[lag] =
          (cross * w.pattern_scale - 0.5F * w.result.value * squares * w.chip_scale[lag]) * w.chip_scale[lag];
    }
    w.shares[index] = dsp::interpolate(share, w.down, w.across);
  });
}

/// The sandwich estimator, in square pixels: the scatter of the steps by which the parts would move the
/// peak. It assumes nothing of the noise, and it grows where the window does not move as one.
SUBPIX_HD dsp::Symmetric sandwich(const Workspace& w) {
  constexpr float kMaxLeverage = 0.9F;
  constexpr float kInterpolationError = 0.001F;  // pixels; common to all parts, so their scatter misses it

  const dsp::Symmetric& k = w.result.curvature;
  const dsp::Symmetric inverse = dsp::Symmetric{k.down / 4, k.across / 4, k.mixed / 4}.inverse();
  dsp::Vector slope{};
  for (const dsp::Local& share : w.shares)
    slope = {slope.down + share.slope.down, slope.across + share.slope.across};
  const dsp::Vector rest = inverse * slope;

  dsp::Symmetric sum{kInterpolationError * kInterpolationError, kInterpolationError * kInterpolationError, 0};
  for (const dsp::Local& share : w.shares) {
    const dsp::Symmetric& own = share.curvature;
    const dsp::Vector explained = own * rest;
    const dsp::Vector step =
        inverse * dsp::Vector{share.slope.down - explained.down, share.slope.across - explained.across};
    // A part draws the peak toward itself in proportion to its weight, which hides that much of its error.
    const float leverage =
        (inverse.down * own.down + inverse.across * own.across) / 2 + inverse.mixed * own.mixed;
    const float weight = 0.25F / (1 - clamped(leverage, 0.0F, kMaxLeverage));
    sum.down += weight * step.down * step.down;
    sum.across += weight * step.across * step.across;
    sum.mixed += weight * step.down * step.across;
  }
  return sum;
}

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

/// Where only broad features match, the summit is a ripple of noise on their peak, and its sharpness says
/// nothing of where that peak lies. The sign is an error bar near the ripple's own width; the wide curvature
/// then takes over.
SUBPIX_HD dsp::Symmetric allow_for_ripples(const Workspace& w, const dsp::Symmetric& covariance) {
  constexpr float kRippleVariance = 0.03F;  // square pixels: noise then makes 40% of a sharp curvature

  const float ratio = greater(covariance.down, covariance.across) / kRippleVariance;
  const float share = lesser(ratio * ratio, 1.0F);
  const dsp::Symmetric& k = w.result.curvature;
  const dsp::Symmetric wide = wide_curvature(w);
  const dsp::Symmetric blend{k.down + share * (wide.down - k.down),
                             k.across + share * (wide.across - k.across),
                             k.mixed + share * (wide.mixed - k.mixed)};
  if (!blend.positive()) return {kInfinity, kInfinity, 0};
  const dsp::Symmetric inverse = blend.inverse();
  const dsp::Vector down = k * dsp::Vector{inverse.down, inverse.mixed};
  const dsp::Vector across = k * dsp::Vector{inverse.mixed, inverse.across};
  return {dot(down, covariance * down), dot(across, covariance * across), dot(down, covariance * across)};
}

/// `sum_parts(request)` fills `w.parts`; the whole team calls it.
template <class Team, class SumParts>
SUBPIX_HD Refined refine(const Team& team, const Setup& setup, const Window& window, float pattern_mean,
                         const Candidate& candidate, Workspace& w, SumParts sum_parts) {
  constexpr int kMaxTries = 5;  // a ridge's summit can lie a few pixels from its best whole lag

  team.once([&] { w.centre = candidate.lag; });
  for (int attempt = 1;; ++attempt) {
    sum_parts(FineRequest{
        setup.pattern(window),
        {2 * Index{window.shift_down} + w.centre.down, 2 * Index{window.shift_across} + w.centre.across},
        pattern_mean,
        candidate.chip_mean});
    normalise(team, setup, w);
    team.once([&] { locate(setup, attempt == kMaxTries, w); });
    if (w.settled) break;
  }
  if (w.result.status == Status::measured) {
    share_out(team, setup.pattern(window), w);
    team.once([&] { w.result.covariance = allow_for_ripples(w, sandwich(w)); });
  }
  return w.result;
}

}  // namespace subpix::offsets
