// How alike two overlapping areas are, and whether that is more than chance.
#pragma once

#include <cmath>

#include "dsp/fisher.h"

namespace subpix::stitch {

/// The sums over the overlap of two areas, a and b, from which their likeness follows.
template <class Real>
struct OverlapSums {
  enum Term : unsigned char {
    a,
    b,
    aa,
    bb,
    ab,
    aabb,
    a_down,  ///< This term and those after it sum the squared differences between neighbouring pixels.
    a_across,
    b_down,
    b_across,
    terms
  };
  Real sum[terms];
};

struct Likeness {
  double ncc = 0;
  double samples = 0;       ///< The number of independent samples in the overlap.
  double significance = 0;  ///< How far the correlation stands above chance, in standard deviations.
  double contrast = 0;      ///< The lesser of the two sides' variances.
};

/// The independent samples are counted from the overlap itself, in two steps: the pixels that carry the
/// products, which are few where two lone spots meet, over the pixels in a grain of the texture. So one scale
/// serves dense tissue, sparse nuclei and noise.
SUBPIX_HD Likeness likeness(const OverlapSums<double>& sums, double pixels) {
  using T = OverlapSums<double>;
  const double* sum = sums.sum;
  const double first = sum[T::aa] - sum[T::a] * sum[T::a] / pixels;
  const double second = sum[T::bb] - sum[T::b] * sum[T::b] / pixels;
  if (!(first > 1e-6 * sum[T::aa] && second > 1e-6 * sum[T::bb])) return {};

  const double ncc =
      clamped((sum[T::ab] - sum[T::a] * sum[T::b] / pixels) / std::sqrt(first * second), -1.0, 1.0);
  const double carrying = lesser(pixels, sum[T::aa] * sum[T::bb] / sum[T::aabb]);
  const double down = (sum[T::a_down] / first + sum[T::b_down] / second) / 2;
  const double across = (sum[T::a_across] / first + sum[T::b_across] / second) / 2;
  const double samples = carrying * lesser(1.0, 2 * std::sqrt(down * across) / kTwoPi);
  // Fisher's statistic takes 3 from the count, since a handful of samples can correlate perfectly.
  return {ncc, samples, dsp::fisher(static_cast<float>(ncc)) * std::sqrt(greater(samples / 4, samples - 3)),
          lesser(first, second) / pixels};
}

}  // namespace subpix::stitch
