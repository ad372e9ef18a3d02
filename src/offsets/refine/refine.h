// Refines a whole-pixel candidate on the fine planes.
#pragma once

#include <cmath>

#include "offsets/refine/workspace.h"

namespace subpix::offsets {

/// Fills the surface of zero-mean normalised correlations, times `sign`.
template <class Team>
SUBPIX_HD void normalise(const Team& team, const Setup& setup, float sign, Workspace& w) {
  const auto samples = static_cast<float>((2 * setup.window.rows - 1) * (2 * setup.window.cols - 1));
  const auto scale = [&](float sum, float squares) {
    const float spread = squares - sum * (sum / samples);
    return spread <= kFlatShare * squares ? 0 : 1 / std::sqrt(spread);  // NaN stays NaN.
  };
  team.once([&] {
    float sum = 0;
    float squares = 0;
    for (const PartSums& part : w.parts) {
      sum += part.pattern[0];
      squares += part.pattern[1];
    }
    w.pattern_mean = sum / samples;
    w.pattern_scale = sign * scale(sum, squares);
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
  // Within this many samples of the middle, the interpolant's error stays near 0.001 px.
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

  const dsp::PeakPosition summit = dsp::climb(setup.peak_kernel, w.shaped);
  w.down = setup.peak_kernel.at(summit.at.down);
  w.across = setup.peak_kernel.at(summit.at.across);
  const dsp::LocalSurface top = dsp::interpolate(w.surface, w.down, w.across);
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

      w.result = {Status::measured,
                  at,
                  lesser(top.value, 1.0F),
                  4 * top.curvature,
                  std::copysign(1.0F, w.pattern_scale),
                  1};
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

}  // namespace subpix::offsets
