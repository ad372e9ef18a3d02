// The SIMD loops of a mosaic. NaN marks a missing sample.
#pragma once

#include <span>

#include "subpix/mosaic.h"

namespace subpix::mosaic {

/// Sets each value to (value - dark) / flat.
void correct_row(float* values, const float* dark, const float* flat, Index count);
void correct_row(double* values, const float* dark, const float* flat, Index count);

template <class Real>
struct FilterRow {
  const Real* const* taps;  ///< The input row for each weight.
  std::span<const Real> weights;
  const Real* nearest;  ///< The row of the nearest tap, which stands in for what the others miss.
  Index count;          ///< The number of values. Whole vectors are read and written, even beyond it.
  Real* out;
};

/// Writes the weighted sum of the rows. A constant comes through exactly.
void filter_row(const FilterRow<float>& row);
void filter_row(const FilterRow<double>& row);

/// A row of one tile, on its way into a running mean.
template <class Real>
struct BlendRow {
  const Real* values;
  const Real* column_weights;  ///< Zeros follow these weights, since whole vectors are read and written.
  Real row_weight;
  Index count;
  bool replace;  ///< Whether to forget what came before.
  Real* mean;
  Real* weight;  ///< The sum of the weights so far.
};

/// Adds the row to the mean. A pixel that takes only one value holds it exactly.
void blend_row(const BlendRow<float>& row);
void blend_row(const BlendRow<double>& row);

/// Rounds and clamps to the shape's type, and fills one of its interleaved samples. `values` are double for
/// float64, and otherwise float.
void store_row(const MosaicShape& shape, const void* values, Index count, void* out);

/// Rounds and clamps a block of float64 to the shape's wide integers, if it has any.
void round_to_integers(const MosaicShape& shape, void* block);

/// Writes the means of 2x2 pixels from the first `size` of one block into part of another. An odd last row
/// or column counts twice. Of labels it takes the first of the four.
void halve_block(const MosaicShape& shape, const void* in, Size size, void* out);

}  // namespace subpix::mosaic
