// What refining one window asks of a back end, and the memory that it works in.
#pragma once

#include <cstdint>

#include "dsp/peak_fit.h"
#include "offsets/search/search.h"

// Marks a long function that runs once for a window. Inlined into every kernel, it would double their time to
// compile.
#ifdef __CUDACC__
#define SUBPIX_HD_ONCE __host__ __device__ __noinline__ inline
#else
#define SUBPIX_HD_ONCE [[gnu::noinline]] inline
#endif

namespace subpix::offsets {

/// A window is summed in 4 x 4 parts, whose disagreement gives the error bar.
inline constexpr int kPartsPerSide = 4;
inline constexpr int kParts = kPartsPerSide * kPartsPerSide;

/// Whether a part is one of the four around the window's centre.
constexpr bool is_inner(int part) {
  const auto inner = [](int k) { return k > 0 && k + 1 < kPartsPerSide; };
  return inner(part / kPartsPerSide) && inner(part % kPartsPerSide);
}

/// One part of a window, in half pixels. The window has 2 n - 1 half-pixel samples on a side of n pixels,
/// which keeps its centre where it was. Parts begin on whole pixels.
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

/// Extends a part to whole pixels. A window's last parts stop half a pixel short, where the same parts of
/// other windows go on.
constexpr Rect whole_part(const Rect& part) {
  return {part.row, part.col, part.rows + part.rows % 2, part.cols + part.cols % 2};
}

/// Whether a whole part's sum of squares is still good once the extra line is taken from it. If that held a
/// gap or a huge sample, the part must be summed afresh.
constexpr bool survives_subtraction(float left, float whole) {
  return left >= 1e-2F * whole && whole < kInfinity;
}

/// Hashes a part and its offset to `bits` bits. Multiples of the golden ratio spread evenly (Knuth), and so
/// do a grid's places.
constexpr unsigned part_hash(const Rect& part, Pixel offset, int bits) {
  const auto add = [](std::uint64_t hash, Index key) {
    return (hash + static_cast<std::uint64_t>(key)) * 0x9E3779B97F4A7C15;
  };
  return add(add(add(add(0, offset.row), offset.col), part.row / 2), part.col / 2) >> (64 - bits);
}

/// A part's level is the mean of this many of its samples, which is near enough to that of them all.
inline constexpr int kLevelSamples = 8;

/// One of those samples. They are spread over the rows and over the columns.
constexpr float level_sample(const Plane<float>& plane, const Rect& area, int k) {
  const auto spread = [](int place, Index length) {
    return (2 * place + 1) * static_cast<int>(length) / (2 * kLevelSamples);
  };
  return *plane.at(area.row + spread(3 * k % kLevelSamples, area.rows), area.col + spread(k, area.cols));
}

/// Which sums a window needs next.
struct Refinement {
  HalfLag centre;
  int attempt = 1;         ///< The attempts are counted afresh for each candidate.
  bool runner_up = false;  ///< The best candidate is done, and the runner-up is being refined.
};

/// Asks a back end for the sums at the 7 x 7 half-pixel lags around one offset.
struct FineRequest {
  Rect window;
  Pixel offset;  ///< The offset, in half pixels.
  float pattern_level;
  float chip_level;

  [[nodiscard]] constexpr Rect chip(const Rect& part) const {
    return grown(moved(part, offset.row, offset.col), dsp::kPatchReach, dsp::kPatchReach);
  }
};

constexpr FineRequest fine_request(const Setup& setup, const Window& window, const Search& search,
                                   const Refinement& next) {
  return {
      setup.pattern(window),
      {2 * Index{window.shift_down} + next.centre.down, 2 * Index{window.shift_across} + next.centre.across},
      search.pattern_mean,
      next.runner_up ? search.second.chip_mean : search.first.chip_mean};
}

/// One part's sums, without the request's levels. NaN in either plane must reach them.
struct PartSums {
  static constexpr int kFloats = 64;  // This holds 7 x 7 lags, with room for a vector to overrun.

  float cross[kFloats];
  float sums[kFloats];
  float squares[kFloats];
  float pattern[2];  ///< The pattern's sum, and its sum of squares.
};

struct Refined {
  Status status;
  dsp::Vector at;            ///< The peak's place, in pixels from the middle of the search.
  float value;               ///< The correlation, times `sign`. It is NaN unless the peak was measured.
  dsp::Symmetric curvature;  ///< The peak's curvature, per square pixel.
  float sign;                ///< The sign is -1 if the contrast is reversed, and else 1.
  float present;             ///< The share of the window's pixels that took part.
};

/// What a part has of the window's correlation, and of each image's variance.
struct PartShares {
  float cross;
  float pattern;
  float chip;
};

/// All that is needed to give a refined window its error bar and its status.
struct Evidence {
  Refined peak;
  float rival;                       ///< The height of the next best peak.
  dsp::LocalSurface shares[kParts];  ///< Each part's share of the fit, at the peak.
  PartShares energies[kParts];
  dsp::Symmetric wide;  ///< The curvature out to 1.5 px.
  Gradient gradient;    ///< The shape that was fitted, or with which the window was deformed.
  /// How much fitting a shape raises the variance at the centre, which it does where the texture is lopsided.
  float extrapolation;
  /// The variance of each member of the gradient, over that of its offset. It is NaN unless the pixels
  /// decided the gradient.
  Gradient leverage;
  bool bent;  ///< The shape was quadratic.
};

/// A window has texture all over if at least this many of its parts share its match.
inline constexpr float kEvenTexture = 12;

/// A window's match, what speaks for it, and what else might be tried for it.
struct Outcome {
  Match match;
  float significance = 0;  ///< How far the peak stands above chance, in standard deviations.
  /// How far the peak stands above the next best, in standard deviations. It is set also for a window that
  /// this makes ambiguous.
  float margin = kInfinity;
  float parts = 0;         ///< How many of the window's parts share the match. One bright feature has 1 to 4.
  float inner = 0;         ///< The share that the four inner parts have in it, which is 1/4 on even texture.
  dsp::Vector centroid{};  ///< Where its texture lies, in parts from its centre.
  bool lost = false;       ///< The window was searched, and no convincing peak lies within reach.
  bool sharp = false;      ///< The match is in doubt, and a narrow peak could hide between whole lags.
  bool blank = false;      ///< The reference has too little here for any search to succeed.
  bool bent =
      false;  ///< The shape was quadratic, so the offset is the centre's even where the motion curves.
};

/// A team's memory for refining.
struct Workspace {
  PartSums parts[kParts];

  float pattern_mean;
  float pattern_scale;  ///< The candidate's sign, over the root of the summed squares about the mean.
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
