// Refines a whole-pixel lag, by the peak fit that dense offsets use.
#pragma once

#include "dsp/peak_fit.h"
#include "stitch/match/task.h"

namespace subpix::stitch {

inline constexpr int kRefineTries = 3;

/// The second tile's crop is laid on the first's, which is larger by the reach of the lags.
struct RefineCrops {
  Crop first;
  Crop second;
};

/// Both tiles are cropped to the overlap before they are filtered. The filter errs at a tile's edge, and an
/// error on one side alone would bias every seam the same way.
constexpr RefineCrops refine_crops(const Task& task, Pixel lag) {
  // The errors that remain stay with the crop, and so draw toward whole pixels. Wide overlaps can spare them.
  constexpr Index kMostMargin = 5;
  const auto margin = [](Index side) { return clamped<Index>((side - 10) / 4, 0, kMostMargin); };

  const Rect second = task.refined(lag);
  const Rect first = moved(second, task.shift_of(lag).row, task.shift_of(lag).col);
  const Index rows = margin(second.rows);
  const Index cols = margin(second.cols);
  return {{grown(first, dsp::kPatchReach - rows, dsp::kPatchReach - cols), first},
          {grown(second, -rows, -cols), second}};
}

/// The sums from which the correlation at each lag around the best one follows.
struct LagSums {
  float cross[dsp::kPatchArea];
  float first_squares[dsp::kPatchArea];
  float second_squares;
};

/// The interpolant for the surface of two band-passed images, whose spectrum is 30 dB down at 0.3 cycles a
/// pixel.
inline const dsp::PeakKernel& seam_peak_kernel() {
  static const dsp::PeakKernel kernel = dsp::peak_kernel({dsp::Spectrum::triangular, 0.64, 2});
  return kernel;
}

/// Finds the summit near the best lag, or else moves that lag toward a better place.
SUBPIX_HD void refine_step(const Task& task, const dsp::PeakKernel& kernel, const LagSums& sums,
                           bool last_try, Finding& finding) {
  constexpr float kTrusted = 0.6F;  // The interpolant is good within this many pixels of the middle.

  float surface[dsp::kPatchArea];
  int best = dsp::kPatchArea / 2;
  for (int lag = 0; lag < dsp::kPatchArea; ++lag) {
    const float scale = std::sqrt(sums.first_squares[lag]) * std::sqrt(sums.second_squares);
    surface[lag] = scale > 0 ? sums.cross[lag] / scale : 0;
  }
  for (int lag = 0; lag < dsp::kPatchArea; ++lag) {
    if (surface[lag] > surface[best]) best = lag;
  }
  const dsp::PeakPosition summit = dsp::climb(kernel, surface);
  const dsp::LocalSurface top =
      dsp::interpolate(surface, kernel.at(summit.at.down), kernel.at(summit.at.across));

  finding.score = lesser(greater(top.value, surface[best]), 1.0F);

  int down = best / dsp::kPatchSide - dsp::kPatchReach;
  int across = best % dsp::kPatchSide - dsp::kPatchReach;
  if (greater(std::abs(down), std::abs(across)) <= 1 || surface[best] <= top.value) {
    const bool near = greater(std::fabs(summit.at.down), std::fabs(summit.at.across)) <= kTrusted;
    if (summit.found && top.curvature.positive() && top.value > 0 && (near || last_try)) {
      finding.state = Finding::State::refined;
      finding.fraction = summit.at;

      finding.curvature = top.curvature;
      return;
    }
    down = static_cast<int>(std::rint(summit.at.down));
    across = static_cast<int>(std::rint(summit.at.across));
  }
  const Pixel next{finding.best.lag.row + down, finding.best.lag.col + across};
  if (last_try || next == finding.best.lag || task.shared(next).empty() || task.refined(next).empty()) {
    finding.state = Finding::State::unrefined;
  } else {
    finding.best.lag = next;
  }
}

}  // namespace subpix::stitch
