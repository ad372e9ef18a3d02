// Finds where a complex image's spectrum is centred, locally and from the data alone.
//
// The product of a sample with its neighbour's conjugate has, on average, the phase of the centre frequency
// on that axis (Madsen 1989). Samples are first cut to unit length, so that one bright target, whose
// sidelobes alternate in sign, does not outvote the scene.
#pragma once

#include <cmath>

#include "core/portable.h"
#include "core/rect.h"
#include "core/samples.h"

namespace subpix::dsp {

/// One carrier serves a cell of this size. Cells are laid from the image's first pixel, so no result depends
/// on how a job cuts the image. The size fixes the frequency to about 0.01 cycles per pixel when the signal
/// fills 0.8 of the band, and few rows keep the seam between two TOPS bursts narrow.
inline constexpr int kCarrierRows = 64;
inline constexpr int kCarrierCols = 128;

/// The cells that serve `area`. Pixels beyond the image take the nearest.
constexpr Rect carrier_cells(const Rect& area, Size image) {
  return tiles_under(overlap(area, whole(image)), {kCarrierRows, kCarrierCols});
}

/// The pixels from which a cell's carrier is estimated: its own, moved inward at the image's far edges.
constexpr Rect carrier_support(Index cell_row, Index cell_col, Size image) {
  const Index rows = lesser<Index>(kCarrierRows, image.rows);
  const Index cols = lesser<Index>(kCarrierCols, image.cols);
  return {lesser(cell_row * kCarrierRows, image.rows - rows),
          lesser(cell_col * kCarrierCols, image.cols - cols), rows, cols};
}

/// The pixels from which all these cells' carriers are estimated.
constexpr Rect carrier_support(const Rect& cells, Size image) {
  return hull(carrier_support(cells.row, cells.col, image),
              carrier_support(cells.end_row() - 1, cells.end_col() - 1, image));
}

struct Carrier {
  Pixel origin;      ///< Where the phase is zero and `down` holds.
  float down = 0;    ///< Cycles per row.
  float rate = 0;    ///< Cycles per row, per row: the TOPS chirp.
  float across = 0;  ///< Cycles per column.

  /// The phase, in cycles, is the sum of these two.
  [[nodiscard]] constexpr float row_phase(Index row) const {
    const auto y = static_cast<float>(row - origin.row);
    return y * (down + 0.5F * rate * y);
  }
  [[nodiscard]] constexpr float col_phase(Index col) const {
    return across * static_cast<float>(col - origin.col);
  }
};

/// A sum of neighbour products, and how many went into it: the variance that the sum has by chance.
struct Products {
  float real;
  float imag;
  float count;

  [[nodiscard]] constexpr float power() const { return real * real + imag * imag; }
};

/// This many chirp rates are tried to either side of zero. Their spacing, in cycles per row squared, is a
/// quarter of the resolution. They reach four times Sentinel-1's rate.
inline constexpr int kRatesPerSide = 8;
inline constexpr float kRateStep = 0.25F / kCarrierRows;

/// What a back end gathers over a support. It leaves out missing and zero samples, and equal neighbours,
/// which are fill.
struct CarrierSums {
  Products down[kCarrierRows - 1];  ///< Row y + 1 times the conjugate of row y.
  Products across;
  float magnitude[2 * kRatesPerSide + 1];  ///< Scratch for fit_carrier(), with a place for each chirp rate.
};

/// The sum of the rows' products with a chirp removed, about row `origin` of the support.
SUBPIX_HD Products dechirped(const CarrierSums& sums, int rows, int origin, float rate) {
  const float first = kTwoPi * rate * (static_cast<float>(origin) - 0.5F);
  const Complex<float> turn{std::cos(kTwoPi * rate), -std::sin(kTwoPi * rate)};
  Complex<float> phasor{std::cos(first), std::sin(first)};
  Products total{};
  for (int y = 0; y + 1 < rows; ++y) {
    const Products& row = sums.down[y];
    total.real += row.real * phasor.real - row.imag * phasor.imag;
    total.imag += row.real * phasor.imag + row.imag * phasor.real;
    total.count += row.count;
    phasor = {phasor.real * turn.real - phasor.imag * turn.imag,
              phasor.real * turn.imag + phasor.imag * turn.real};
  }
  return total;
}

/// Fits a carrier to the sums. Data that fill the whole band have no centre, and removing a chance one would
/// ruin their interpolation. So a frequency or a rate that is not significant counts as zero.
template <class Team>
SUBPIX_HD void fit_carrier(const Team& team, CarrierSums& sums, const Rect& support, Carrier& out) {
  // These levels are powers divided by their chance value. Noise exceeds a level with probability about
  // exp(-level).
  constexpr float kFrequencyLevel = 14;
  constexpr float kRateLevel = 6;

  const auto rows = static_cast<int>(support.rows);
  const int origin = rows / 2;
  team.each(2 * kRatesPerSide + 1, [&](int i) {
    sums.magnitude[i] =
        std::sqrt(dechirped(sums, rows, origin, static_cast<float>(i - kRatesPerSide) * kRateStep).power());
  });
  team.once([&] {
    const float* m = sums.magnitude;
    int best = kRatesPerSide;
    for (int i = 1; i < 2 * kRatesPerSide; ++i) best = m[i] > m[best] ? i : best;
    const float bend = 2 * m[best] - m[best - 1] - m[best + 1];
    const float fraction = bend > 0 ? clamped((m[best + 1] - m[best - 1]) / (2 * bend), -1.0F, 1.0F) : 0;
    const float rate = (static_cast<float>(best - kRatesPerSide) + fraction) * kRateStep;

    const Products steady = dechirped(sums, rows, origin, 0);
    const Products chirped = dechirped(sums, rows, origin, rate);
    const bool has_rate = chirped.power() - steady.power() > kRateLevel * steady.count &&
                          chirped.power() > kFrequencyLevel * steady.count;
    const auto frequency = [&](const Products& p) {
      return p.power() > kFrequencyLevel * p.count ? std::atan2(p.imag, p.real) / kTwoPi : 0.0F;
    };
    out = {{support.row + origin, support.col + support.cols / 2},
           frequency(has_rate ? chirped : steady),
           has_rate ? rate : 0,
           frequency(sums.across)};
  });
}

}  // namespace subpix::dsp
