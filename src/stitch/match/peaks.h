// The highest peaks of a circular correlation surface, a given distance apart.
#pragma once

#include "core/rect.h"
#include "core/team.h"

namespace subpix::stitch {

template <class Real>
struct Peak {
  int down;
  int across;
  Real height;  ///< The surface's value, or minus infinity if the lags held no more peaks.
};

/// The lags to search, on a packed surface of one period. Each run of rows in a column is a cell, whose
/// maximum is kept so that finding one more peak does not read the whole surface.
template <class Real>
struct Surface {
  static constexpr int kCellRows = 16;

  const Real* values;
  Size period;
  Rect lags;  ///< The lags are no larger than the period, and lie within one period of zero.
  float min_distance;

  [[nodiscard]] constexpr int cols() const { return static_cast<int>(lags.cols); }
  [[nodiscard]] constexpr int bands() const { return static_cast<int>(ceil_div(lags.rows, kCellRows)); }
  [[nodiscard]] constexpr int cells() const { return bands() * cols(); }

  /// The value at (y, x) from the corner of the lags, or minus infinity near any of the first `count` peaks.
  [[nodiscard]] SUBPIX_HD Real at(int y, int x, const Peak<Real>* peaks, int count) const {
    if (y >= lags.rows) return -kInfinity;
    const int down = static_cast<int>(lags.row) + y;
    const int across = static_cast<int>(lags.col) + x;
    for (int k = 0; k < count; ++k) {
      const float dy = apart(down, peaks[k].down, period.rows);
      const float dx = apart(across, peaks[k].across, period.cols);
      if (dy * dy + dx * dx < min_distance * min_distance) return -kInfinity;
    }
    return values[(down < 0 ? down + period.rows : down) * period.cols +
                  (across < 0 ? across + period.cols : across)];
  }

  [[nodiscard]] SUBPIX_HD Real cell_maximum(int band, int x, const Peak<Real>* peaks, int count) const {
    Real highest = -kInfinity;
    for (int y = 0; y < kCellRows; ++y) highest = greater(highest, at(band * kCellRows + y, x, peaks, count));
    return highest;
  }

  /// Whether a cell may hold lags that are too near `peak`.
  [[nodiscard]] SUBPIX_HD bool touches(int band, int x, const Peak<Real>& peak) const {
    const int middle = static_cast<int>(lags.row) + band * kCellRows + kCellRows / 2;
    return apart(static_cast<int>(lags.col) + x, peak.across, period.cols) < min_distance &&
           apart(middle, peak.down, period.rows) < min_distance + kCellRows;
  }

  static constexpr float apart(int a, int b, Index period) {
    const int gap = greater(a - b, b - a);
    return static_cast<float>(lesser(gap, static_cast<int>(period) - gap));
  }
};

/// Finds the `count` highest peaks. `cells` holds every cell's maximum, and is overwritten.
template <class Team, class Real>
SUBPIX_HD void pick_peaks(const Team& team, const Surface<Real>& surface, Real* cells, int count,
                          Peak<Real>* peaks) {
  // Peaks that are equal in theory differ in their last bits, and differently on each device.
  constexpr Real kTie = sizeof(Real) == sizeof(float) ? 1e-4 : 1e-11;
  constexpr int kCellRows = Surface<Real>::kCellRows;
  const int cols = surface.cols();

  for (int k = 0; k < count; ++k) {
    const Real highest = team.largest(surface.cells(), [&](int i) { return cells[i]; });
    Peak<Real> peak{0, 0, -kInfinity};
    if (highest > -kInfinity) {
      const Real equal = highest - kTie * greater(highest, -highest);
      const int top =
          team.first(surface.cells(), [&](int i) { return cells[i] >= equal; }) / cols * kCellRows;
      const int found = team.first(kCellRows * cols, [&](int i) {
        return cells[top / kCellRows * cols + i % cols] >= equal &&
               surface.at(top + i / cols, i % cols, peaks, k) >= equal;
      });
      const int y = top + found / cols;
      peak = {static_cast<int>(surface.lags.row) + y, static_cast<int>(surface.lags.col) + found % cols,
              surface.at(y, found % cols, peaks, k)};
    }
    team.once([&] { peaks[k] = peak; });
    if (k + 1 == count) break;
    team.each(surface.cells(), [&](int i) {
      if (surface.touches(i / cols, i % cols, peak))
        cells[i] = surface.cell_maximum(i / cols, i % cols, peaks, k + 1);
    });
  }
}

}  // namespace subpix::stitch
