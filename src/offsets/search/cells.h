// The whole-pixel search works on cells. Overlapping windows are cut into the cells that they share, each
// cell is correlated once, and a window's sums are those of its cells. A window may also be one cell.
#pragma once

#include "core/portable.h"
#include "subpix/geometry.h"

namespace subpix::offsets {

/// How windows are cut along one axis.
struct CellAxis {
  int step;
  /// The number of cells that begin in each step. It is 2 where windows end between the starts of others.
  int per_step;
  int first;  ///< The length of the first cell in each step.
  int span;   ///< The number of cells in a window.

  static constexpr CellAxis unshared(int window, int step) { return {step, 1, window, 1}; }

  /// The window must be longer than the step.
  static constexpr CellAxis shared(int window, int step) {
    if (window % step == 0) return {step, 1, step, window / step};
    return {step, 2, window % step, 2 * (window / step) + 1};
  }

  [[nodiscard]] constexpr Index count(Index windows) const { return (windows - 1) * per_step + span; }
  /// Where a cell begins, in pixels from the start of the first window.
  [[nodiscard]] constexpr Index start(Index cell) const {
    return cell / per_step * step + cell % per_step * first;
  }
  [[nodiscard]] constexpr int length(Index cell) const { return cell % per_step == 0 ? first : step - first; }
  [[nodiscard]] constexpr int longest() const { return greater(length(0), length(1)); }
};

/// One piece of the reference to search for.
struct Cell {
  int row;
  int col;
  int rows;  ///< It is 0 if no window needs the cell.
  int cols;
  int shift_down;  ///< The middle of the search, in whole pixels.
  int shift_across;

  [[nodiscard]] constexpr Rect pattern() const { return {row, col, rows, cols}; }
  [[nodiscard]] constexpr Rect chip(Size search) const {
    return {row + shift_down - search.rows, col + shift_across - search.cols, rows + 2 * search.rows,
            cols + 2 * search.cols};
  }
};

/// Each cell removes its own pedestals, so that sums in single precision hold at any brightness.
struct CellLevels {
  float pixels;
  float pattern_mean;
  float pattern_squares;  ///< The sum of squares about the mean, or NaN if a pixel is missing.
  float chip_level;       ///< This is removed from the chip, and stands in for its missing pixels.
  bool chip_has_gaps;
  float chip_reach = 0;  ///< On the GPU, a bound on how far the chip's pixels lie from its level.
};

/// The searched cells of a block. Each has three surfaces over the lags, of the pattern times the chip, of
/// the chip, and of the chip squared, all without the pedestals.
struct CellStore {
  CellLevels* levels;
  float* surfaces;
  Index surface_floats;  ///< The floats from one surface to the next.
  int rows;              ///< The number of rows of cells held. Later rows overwrite earlier ones.
  int cols;

  [[nodiscard]] constexpr int index(int row, int col) const {
    return (row < rows ? row : row % rows) * cols + col;
  }
  [[nodiscard]] constexpr float* cross(int cell) const { return surfaces + 3 * surface_floats * cell; }
  [[nodiscard]] constexpr float* sums(int cell) const { return cross(cell) + surface_floats; }
  [[nodiscard]] constexpr float* squares(int cell) const { return cross(cell) + 2 * surface_floats; }
};

/// The cells of one window.
struct WindowCells {
  CellStore store;
  int row;
  int col;
  int rows;
  int cols;

  template <class Visit>
  SUBPIX_HD void each(Visit visit) const {
    for (int y = 0; y < rows; ++y) {
      const int first = store.index(row + y, col);
      for (int x = 0; x < cols; ++x) visit(first + x);
    }
  }
};

/// A window's levels, from its cells' (Chan, Golub and LeVeque's rule for joining variances).
SUBPIX_HD CellLevels join(const WindowCells& cells) {
  const CellLevels first = cells.store.levels[cells.store.index(cells.row, cells.col)];
  CellLevels all{};
  cells.each([&](int index) {
    const CellLevels& cell = cells.store.levels[index];
    all.pixels += cell.pixels;
    all.pattern_mean += cell.pixels * (cell.pattern_mean - first.pattern_mean);
    all.chip_level += cell.pixels * (cell.chip_level - first.chip_level);
    all.chip_has_gaps |= cell.chip_has_gaps;
  });
  all.pattern_mean = first.pattern_mean + all.pattern_mean / all.pixels;
  all.chip_level = first.chip_level + all.chip_level / all.pixels;
  cells.each([&](int index) {
    const CellLevels& cell = cells.store.levels[index];
    const float gap = cell.pattern_mean - all.pattern_mean;
    all.pattern_squares += cell.pattern_squares + cell.pixels * gap * gap;
  });
  return all;
}

/// Whether a window, or its search area, lacks any pixel. It then needs the sums of weighted.h.
SUBPIX_HD bool has_gaps(const CellLevels& levels) {
  return levels.chip_has_gaps || !(levels.pattern_squares < kInfinity);
}

/// A chip whose variance is under this share of its squares is flat: what is left is rounding.
inline constexpr float kFlatShare = 1e-5F;

/// Sums at one lag.
struct LagSums {
  float cross = 0;
  float sum = 0;
  float squares = 0;

  /// Adds a cell's sums, moved from the cell's levels to the window's.
  SUBPIX_HD void add(const LagSums& own, const CellLevels& cell, const CellLevels& window) {
    const float gap = cell.chip_level - window.chip_level;
    const float moved = own.sum + cell.pixels * gap;
    cross += own.cross + (cell.pattern_mean - window.pattern_mean) * moved;
    sum += moved;
    squares += own.squares + gap * (own.sum + moved);
  }
};

/// The mean of the chip beneath the window.
SUBPIX_HD float chip_mean(const WindowCells& cells, const CellLevels& window, int lag) {
  LagSums all;
  cells.each(
      [&](int index) { all.add({.sum = cells.store.sums(index)[lag]}, cells.store.levels[index], window); });
  return window.chip_level + all.sum / window.pixels;
}

}  // namespace subpix::offsets
