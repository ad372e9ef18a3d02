// The stable ground as about a hundred cells, which are few enough to give each pair of them a covariance.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "field/stable/samples.h"
#include "field/stable/terms.h"

namespace subpix::stable {

/// The weighted means of some neighbouring samples.
struct Cell {
  Point at;       ///< The place, as turned() gives it.
  Offset spread;  ///< The variance of the samples' places, in square pixels.
  Terms terms = Terms::Zero();
  double value = 0;
  double weight = 0;  ///< The sum of the samples' weights.
};

/// The ground is cut along lines into bands of equal count, and each band likewise into cells.
struct CellLayout {
  double angle = 0;  ///< The lines' angle, in radians anticlockwise from the rows.
  int bands = 8;
  int cells_in_band = 8;
  /// A band keeps only the samples within this many pixels of its middle line.
  double reach = INFINITY;
};

[[nodiscard]] std::vector<Cell> cells_of(std::span<const Sample> samples, double Sample::*value,
                                         const Domain& domain, const CellLayout& layout);

}  // namespace subpix::stable
