// The maximum of a band-limited surface, from 7 x 7 samples around it, by Newton's method on its interpolant.
#pragma once

#include <cmath>

#include "core/portable.h"
#include "dsp/kernels.h"
#include "dsp/two_axes.h"

namespace subpix::dsp {

inline constexpr int kPatchReach = 3;
inline constexpr int kPatchSide = 2 * kPatchReach + 1;
inline constexpr int kPatchArea = kPatchSide * kPatchSide;

/// The surface near a point, in units of samples.
struct LocalSurface {
  float value;
  Vector slope;
  Symmetric curvature;  ///< Minus the Hessian, so positive at a peak.
};

/// The weights that give the interpolant and its two derivatives along one axis.
struct AxisWeights {
  float value[kPatchSide];
  float slope[kPatchSide];
  float bend[kPatchSide];
};

struct PeakKernel {
  static constexpr int kTerms = 10;  // This many terms fit the weights to 1e-5.
  float coefficient[kTerms][kPatchSide];

  /// The weights at `x` samples from the middle, for |x| <= 1.
  [[nodiscard]] SUBPIX_HD AxisWeights at(float x) const {
    AxisWeights w{};
    for (int term = kTerms - 1; term >= 0; --term) {
      for (int tap = 0; tap < kPatchSide; ++tap) {
        w.bend[tap] = w.bend[tap] * x + 2 * w.slope[tap];
        w.slope[tap] = w.slope[tap] * x + w.value[tap];
        w.value[tap] = w.value[tap] * x + coefficient[term][tap];
      }
    }
    return w;
  }
};

inline PeakKernel peak_kernel(const SignalModel& model) {
  PeakKernel kernel{};
  fill_table(kernel.coefficient, least_squares_polynomials(model, kPatchSide, PeakKernel::kTerms, 1));
  return kernel;
}

SUBPIX_HD LocalSurface interpolate(const float* patch, const AxisWeights& down, const AxisWeights& across) {
  // A broad peak is a small bump on a large constant, which would swamp the derivatives in rounding.
  const float middle = patch[kPatchArea / 2];
  float value[kPatchSide]{};
  float slope[kPatchSide]{};
  float bend[kPatchSide]{};
  for (int y = 0; y < kPatchSide; ++y) {
    for (int x = 0; x < kPatchSide; ++x) {
      const float sample = patch[y * kPatchSide + x] - middle;
      value[x] += down.value[y] * sample;
      slope[x] += down.slope[y] * sample;
      bend[x] += down.bend[y] * sample;
    }
  }
  LocalSurface local{};
  for (int x = 0; x < kPatchSide; ++x) {
    local.value += across.value[x] * value[x];
    local.slope.down += across.value[x] * slope[x];
    local.slope.across += across.slope[x] * value[x];
    local.curvature.down -= across.value[x] * bend[x];
    local.curvature.across -= across.bend[x] * value[x];
    local.curvature.mixed -= across.slope[x] * slope[x];
  }
  local.value += middle;
  return local;
}

struct PeakPosition {
  Vector at;   ///< Samples from the middle, at most 1 on each axis.
  bool found;  ///< Whether the climb reached a peak. If it did not, `at` is as far as it got.
};

/// Climbs from the middle of the patch.
SUBPIX_HD PeakPosition climb(const PeakKernel& kernel, const float* patch) {
  constexpr int kMaxSteps = 8;
  constexpr float kMaxStep = 0.5F;    // The sharpest peak is concave out to about 1 sample.
  constexpr float kLastStep = 4e-3F;  // Convergence is quadratic, so this leaves under 1e-4 samples.

  Vector at{0, 0};
  for (int i = 0; i < kMaxSteps; ++i) {
    const LocalSurface local = interpolate(patch, kernel.at(at.down), kernel.at(at.across));
    const bool concave = local.curvature.positive();
    const Vector step = concave ? local.curvature.inverse() * local.slope : local.slope;
    const float length = greater(std::fabs(step.down), std::fabs(step.across));
    const bool last = concave && length < kLastStep;
    if (!last && !(length > 0 && length < kInfinity)) break;
    const float scale = concave && length < kMaxStep ? 1 : kMaxStep / length;
    at = at + scale * step;
    if (greater(std::fabs(at.down), std::fabs(at.across)) > 1) {
      return {{clamped(at.down, -1.0F, 1.0F), clamped(at.across, -1.0F, 1.0F)}, false};
    }
    if (last) return {at, true};
  }
  return {at, false};
}

}  // namespace subpix::dsp
