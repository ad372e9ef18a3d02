// Conditioning turns an image, once for all windows, into the two planes that are correlated.
//
// The coarse plane is the image's brightness: its modulus if it is complex. The fine plane is the same at
// every half pixel. A modulus has twice the bandwidth of its complex image, so it is taken after
// oversampling; the other way round, aliasing pulls offsets toward whole pixels by up to 0.17 px.
//
// The coarse plane is NaN where a pixel is missing, masked or beyond the image, and such a pixel has no
// weight. The fine plane is made from an image whose gaps are bridged (see gaps.h) and whose edge repeats, so
// that it can be interpolated right up to them.
#pragma once

#include "core/plane.h"
#include "core/rect.h"
#include "dsp/carrier.h"
#include "dsp/fill.h"
#include "dsp/kernels.h"
#include "offsets/search/gaps.h"

namespace subpix::offsets {

inline constexpr int kFilterReach = 6;

/// The value midway between samples 0 and 1 is the sum of weight[k] * (sample[-k] + sample[k + 1]).
struct HalfSampleFilter {
  float weight[kFilterReach];
};

/// Radars fill about 0.8 of the band; the rest allows for the carrier's error.
inline constexpr dsp::SignalModel kRadarBand{dsp::Spectrum::flat, 0.85, 0};

inline HalfSampleFilter half_sample_filter() {
  const std::vector<double> taps =
      dsp::least_squares_weights(kRadarBand, 2 * kFilterReach, {kFilterReach - 0.5});
  HalfSampleFilter filter{};
  for (int k = 0; k < kFilterReach; ++k) filter.weight[k] = static_cast<float>(taps[kFilterReach + k]);
  return filter;
}

struct Planes {
  Plane<float> coarse;
  Plane<float> fine;  ///< Element (2 row, 2 col) is pixel (row, col).
};

/// The coarse plane's sample if the image were moved up and left by this many half pixels, 0 or 1.
SUBPIX_HD float at_phase(const Planes& planes, Index row, Index col, int down, int across) {
  return *planes.fine.at(2 * row + down, 2 * col + across) + 0 * *planes.coarse.at(row, col);
}

/// The carriers of a rectangle of cells.
struct CarrierGrid {
  const dsp::Carrier* carriers;
  Rect cells;

  /// The carrier of the cell that is nearest to a pixel.
  [[nodiscard]] constexpr dsp::Carrier at(Index row, Index col) const {
    return carriers[clamped<Index>(floor_div(row, dsp::kCarrierRows) - cells.row, 0, cells.rows - 1) *
                        cells.cols +
                    clamped<Index>(floor_div(col, dsp::kCarrierCols) - cells.col, 0, cells.cols - 1)];
  }
};

constexpr Rect doubled(const Rect& r) {
  return {2 * r.row, 2 * r.col, 2 * r.rows, 2 * r.cols};
}

/// What it takes to condition part of an image.
struct Footprint {
  Rect planes;  ///< Its columns begin and end on multiples of kAlignment. It may leave the image.
  Rect input;   ///< The pixels to read, within the image.

  static constexpr Index kAlignment = 16;
};

/// The pixels beyond the planes on which they depend, if there are no prefilters.
inline Index input_margin(const ImageInfo& image, const dsp::FillRule& fill) {
  return kFilterReach + (is_complex(image.type) ? 0 : kBridgeMargin + fill.run) + fill.run +
         dsp::kCliffSamples;
}

/// `needed` must touch the image. The input reaches far enough for carriers, fill and filters to come out
/// just as they would in the whole image. `extra_margin` is for prefilters, or for coherent matching.
inline Footprint footprint(const Rect& needed, const ImageInfo& image, const dsp::FillRule& fill,
                           Index extra_margin = 0) {
  const Rect planes = between(needed.row, round_down(needed.col, Footprint::kAlignment), needed.end_row(),
                              round_up(needed.end_col(), Footprint::kAlignment));
  const Index margin = input_margin(image, fill) + extra_margin;
  Rect input = overlap(grown(planes, margin, margin), whole(image.size));
  if (is_complex(image.type))
    input = hull(input, dsp::carrier_support(dsp::carrier_cells(planes, image.size), image.size));
  return {planes, input};
}

}  // namespace subpix::offsets
