// What refining one window asks of a back end, and the memory that it works in.
#pragma once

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
};

/// All that is needed to give a refined window its error bar and its status.
struct Evidence {
  Refined peak;
  float rival;                ///< The height of the next best peak.
  dsp::Local shares[kParts];  ///< Each part's share of the fit, at the peak.
  dsp::Symmetric wide;        ///< The curvature out to 1.5 px.
};

/// A window's match, and what else might be tried for it.
struct Outcome {
  Match match;
  bool lost = false;   ///< It was searched, and no convincing peak lies within reach.
  bool sharp = false;  ///< It is in doubt, and a narrow peak could hide between whole lags.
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
  Refined result;
};

}  // namespace subpix::offsets
