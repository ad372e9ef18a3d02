// Cholesky's factor of a small symmetric matrix, for least squares within a kernel.
#pragma once

#include <cmath>

#include "core/portable.h"

namespace subpix::dsp {

template <int kMost>
struct Cholesky {
  int size;
  float lower[kMost][kMost];  ///< The diagonal holds reciprocals, which spares every later division.

  /// Factors the matrix whose lower triangle is entry(row, col). Returns false unless it is positive
  /// definite.
  template <class Entry>
  SUBPIX_HD bool factor(int unknowns, Entry entry) {
    size = unknowns;
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j <= i; ++j) {
        float value = entry(i, j);
        for (int k = 0; k < j; ++k) value -= lower[i][k] * lower[j][k];
        if (i == j && !(value > 0)) return false;
        lower[i][j] = i == j ? 1 / std::sqrt(value) : value * lower[j][j];
      }
    }
    return true;
  }

  /// Solves with the factor alone. If `x` was the right side of normal equations, the square of each result
  /// is what that unknown explains beyond the ones before it.
  SUBPIX_HD void whiten(float (&x)[kMost]) const {
    for (int i = 0; i < size; ++i) {
      for (int k = 0; k < i; ++k) x[i] -= lower[i][k] * x[k];
      x[i] *= lower[i][i];
    }
  }

  /// Solves in place. Unknowns beyond the size become zero.
  SUBPIX_HD void solve(float (&x)[kMost]) const {
    whiten(x);
    for (int i = size - 1; i >= 0; --i) {
      for (int k = i + 1; k < size; ++k) x[i] -= lower[k][i] * x[k];
      x[i] *= lower[i][i];
    }
    for (int i = size; i < kMost; ++i) x[i] = 0;
  }

  /// One entry on the diagonal of the matrix's inverse.
  [[nodiscard]] SUBPIX_HD float variance(int unknown) const {
    float column[kMost]{};
    column[unknown] = 1;
    whiten(column);
    float sum = 0;
    for (int i = 0; i < size; ++i) sum += column[i] * column[i];
    return sum;
  }
};

}  // namespace subpix::dsp
