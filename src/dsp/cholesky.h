// Cholesky's factor of a small symmetric matrix, for least squares within a kernel.
#pragma once

#include <array>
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
    // On the GPU, loops of fixed length keep their values in registers, and their indices cost nothing.
    float own[kMost][kMost];
    SUBPIX_UNROLL
    for (int i = 0; i < kMost; ++i) {
      if (i == unknowns) break;
      SUBPIX_UNROLL
      for (int j = 0; j <= i; ++j) {
        float value = entry(i, j);
        SUBPIX_UNROLL
        for (int k = 0; k < j; ++k) value -= own[i][k] * own[j][k];
        if (i == j && !(value > 0)) return false;
        lower[i][j] = own[i][j] = i == j ? 1 / std::sqrt(value) : value * own[j][j];
      }
    }
    return true;
  }

  /// Solves with the factor alone. If `x` was the right side of normal equations, the square of each result
  /// is what that unknown explains beyond the ones before it.
  SUBPIX_HD void whiten(float (&x)[kMost]) const {
    SUBPIX_UNROLL
    for (int i = 0; i < kMost; ++i) {
      if (i == size) break;
      SUBPIX_UNROLL
      for (int k = 0; k < i; ++k) x[i] -= lower[i][k] * x[k];
      x[i] *= lower[i][i];
    }
  }

  /// Takes unknowns to what whiten() gives for the right side that they solve.
  SUBPIX_HD void colour(float (&x)[kMost]) const {
    for (int i = 0; i < size; ++i) {
      x[i] /= lower[i][i];
      for (int k = i + 1; k < size; ++k) x[i] += lower[k][i] * x[k];
    }
  }

  /// Takes what whiten() gave to the unknowns. Those beyond the size become zero.
  SUBPIX_HD void substitute(float (&x)[kMost]) const {
    for (int i = size - 1; i >= 0; --i) {
      for (int k = i + 1; k < size; ++k) x[i] -= lower[k][i] * x[k];
      x[i] *= lower[i][i];
    }
    for (int i = size; i < kMost; ++i) x[i] = 0;
  }

  SUBPIX_HD void solve(float (&x)[kMost]) const {
    whiten(x);
    substitute(x);
  }

  /// The first entries on the diagonal of the matrix's inverse. Those beyond the size are NaN.
  template <int kCount>
  [[nodiscard]] SUBPIX_HD std::array<float, kCount> variances() const {
    std::array<float, kCount> found;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int unknown = 0; unknown < kCount; ++unknown) {
      float column[kMost];
      for (int i = 0; i < kMost; ++i) column[i] = i == unknown && i < size ? 1 : 0;
      whiten(column);
      float sum = 0;
      for (const float value : column) sum += value * value;
      found[unknown] = unknown < size ? sum : kNan;
    }
    return found;
  }
};

}  // namespace subpix::dsp
