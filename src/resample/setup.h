// What is fixed for a run, in the form that kernels take, and the arithmetic that both back ends share.
#pragma once

#include "core/plane.h"
#include "core/rect.h"
#include "dsp/carrier.h"
#include "subpix/resample.h"

namespace subpix::resample {

/// One axis of a warp.
struct Axis {
  int whole;  ///< The shift, split so that single precision keeps its fraction.
  double fraction;
  double first;     ///< The position of the offsets' first sample.
  double per_step;  ///< One over the spacing of the offsets' samples.
  int samples;
  int taps;
  int length;  ///< The secondary's length on this axis.

  /// The place in the secondary of an output pixel. It is invalid if the middle tap leaves the secondary.
  template <class Real, class Number>
  [[nodiscard]] SUBPIX_HD Place<Real> source(int pixel, Number offset) const {
    const Place<Real> at = place<Real>(pixel + whole, offset + static_cast<Number>(fraction), taps);
    return {(at.pixel >= 0) & (at.pixel < length) ? at.pixel : -1, at.t};
  }

  template <class Real>
  [[nodiscard]] SUBPIX_HD double position(Place<Real> at) const {
    return at.pixel + static_cast<double>(at.t - whole_t<Real>(taps));
  }

  /// The two samples of a lattice around a pixel.
  struct Bracket {
    int low;
    int high;
    float weight;  ///< The weight of `high`.
  };
  [[nodiscard]] SUBPIX_HD Bracket bracket(int pixel) const {
    const double at = clamped<double>((pixel - first) * per_step, 0, samples - 1);
    const auto low = static_cast<int>(at);
    return {low, at > low ? low + 1 : low, static_cast<float>(at - low)};
  }
};

SUBPIX_HD float blend(float low, float high, float weight) {
  return low + weight * (high - low);
}

enum class Offsets : unsigned char { none, per_pixel, lattice };

struct Geometry {
  Offsets offsets;
  Axis down;
  Axis across;

  /// The samples of the warp's rasters that an area of the output needs.
  [[nodiscard]] Rect offsets_under(const Rect& area) const {
    if (offsets != Offsets::lattice) return area;
    return between(down.bracket(area.row).low, across.bracket(area.col).low,
                   down.bracket(area.end_row() - 1).high + 1, across.bracket(area.end_col() - 1).high + 1);
  }

  /// Every tap of the places whose pixels lie in `middles`. It may leave the secondary.
  [[nodiscard]] Rect taps_around(const Rect& middles) const {
    return {middles.row - (down.taps - 1) / 2, middles.col - (across.taps - 1) / 2,
            middles.rows + down.taps - 1, middles.cols + across.taps - 1};
  }

  /// Whether an area of the output is worth reading all of `taps` for. Otherwise it is better halved.
  [[nodiscard]] bool is_compact(const Rect& area, const Rect& taps) const {
    return taps.area() <= kMostInputShare * (area.rows + down.taps) * (area.cols + across.taps);
  }
  static constexpr Index kMostInputShare = 4;
};

/// A phase in cycles.
struct Polynomial {
  static constexpr int kMaxTerms = 8;

  double coefficient[kMaxTerms][kMaxTerms];
  int rows;
  int cols;
  Point origin;
  Offset per_scale;

  /// The carrier at a position. Only the phase's derivatives are needed, so phases of many thousand cycles
  /// never arise.
  [[nodiscard]] SUBPIX_HD LocalCarrier<double> at(double row, double col) const {
    const double u = (row - origin.row) * per_scale.down;
    const double v = (col - origin.col) * per_scale.across;
    double phase = 0;
    LocalCarrier<double> by;
    for (int i = rows - 1; i >= 0; --i) {
      double value = 0;
      double slope = 0;
      for (int j = cols - 1; j >= 0; --j) {
        slope = slope * v + value;
        value = value * v + coefficient[i][j];
      }
      by = {by.down * u + phase, by.rate * u + 2 * by.down, by.across * u + slope};
      phase = phase * u + value;
    }
    return {by.down * per_scale.down, by.rate * per_scale.down * per_scale.down,
            by.across * per_scale.across};
  }
};

/// The carrier in one of dsp's carrier cells, at its middle row.
struct alignas(16) CarrierCell {
  static constexpr int kNoSeam = 1 << 20;

  float down;
  float rate;
  float across;
  /// The first row of a burst that begins in or near the cell, counted from the cell's own first row. If it
  /// begins within the cell, its rows take the carrier of the cell below.
  int seam = kNoSeam;
};

/// The carrier anywhere in the secondary: either cells, or the sum of what was given.
struct Carriers {
  const CarrierCell* cells;  ///< The cells, row by row, or null if there are none.
  int cells_across;

  double doppler;  ///< The Doppler centroid, in cycles per row.
  double raster_scale;
  /// The Doppler raster, which has no data if none was given. A back end loads the part that it needs.
  Plane<const float> raster;
  const Polynomial* polynomials;
  int polynomial_count;

  [[nodiscard]] constexpr bool any() const {
    return cells != nullptr || doppler != 0 || raster.data != nullptr || polynomial_count > 0;
  }

  /// The cells' carrier at a place, which must be valid. It is NaN where the kernel would reach across a
  /// seam, which makes the result missing.
  template <class Real>
  [[nodiscard]] SUBPIX_HD LocalCarrier<Real> estimated(const Geometry& geometry, Place<Real> row,
                                                       int col) const {
    const auto y = static_cast<unsigned>(row.pixel);
    const unsigned index =
        y / dsp::kCarrierRows * cells_across + static_cast<unsigned>(col) / dsp::kCarrierCols;
    CarrierCell cell = cells[index];
    auto within = static_cast<int>(y % dsp::kCarrierRows);
    const int taps = geometry.down.taps;
    if (const int past = within - cell.seam; past >= -(taps / 2)) {
      if (past >= 0 && cell.seam > 0) {
        cell = cells[index + cells_across];
        within -= dsp::kCarrierRows;
      }
      if (past < (taps - 1) / 2 && row.t != whole_t<Real>(taps)) cell.down = kNan;
    }
    const Real rows = static_cast<Real>(within - dsp::kCarrierRows / 2) + row.t - whole_t<Real>(taps);
    return {cell.down + cell.rate * rows, cell.rate, cell.across};
  }

  template <class Real>
  [[nodiscard]] SUBPIX_HD LocalCarrier<Real> at(const Geometry& geometry, Place<Real> row,
                                                Place<Real> col) const {
    if (cells != nullptr) return estimated(geometry, row, col.pixel);
    LocalCarrier<Real> sum{static_cast<Real>(doppler)};
    if (raster.data != nullptr)
      sum.down += static_cast<Real>(raster_scale) * *raster.at(row.pixel, col.pixel);
    for (int k = 0; k < polynomial_count; ++k) {
      const LocalCarrier<double> own =
          polynomials[k].at(geometry.down.position(row), geometry.across.position(col));
      sum = {sum.down + static_cast<Real>(own.down), sum.rate + static_cast<Real>(own.rate),
             sum.across + static_cast<Real>(own.across)};
    }
    return sum;
  }
};

/// The flattening phase, in cycles.
struct Fringe {
  bool wanted;
  double constant;
  double per_output_col;
  double per_source_col;

  /// The phase, from -0.5 to 0.5.
  [[nodiscard]] SUBPIX_HD double at(int col, double source_col) const {
    const double cycles = constant + per_output_col * col + per_source_col * source_col;
    return cycles - std::rint(cycles);
  }
};

struct Setup {
  const ImageSource* secondary;
  const ImageSource* offsets_down;
  const ImageSource* offsets_across;
  const ImageSource* doppler;
  Size output;
  SampleType type;  ///< The output's sample type.
  Geometry geometry;
  const Kernel* kernel_down;
  const Kernel* kernel_across;
  Carriers carriers;  ///< Its pointers are to host memory.
  Index cell_count;
  Fringe fringe;

  /// Offsets for each pixel keep double precision, since flattening multiplies their error by thousands.
  [[nodiscard]] bool wide_offsets() const {
    return geometry.offsets == Offsets::per_pixel && (offsets_down->info().type == SampleType::float64 ||
                                                      offsets_across->info().type == SampleType::float64);
  }
};

}  // namespace subpix::resample
