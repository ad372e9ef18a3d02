// The CPU's resampling kernels, each for part of a row or two of the output.
#pragma once

#include <span>

#include "resample/setup.h"

namespace subpix::resample::cpu {

/// The places of a run of output pixels on one axis. Kernels read a vector beyond the last.
template <class Real>
struct Places {
  int* pixel;
  Real* t;

  [[nodiscard]] Places from(Index k) const { return {pixel + k, t + k}; }
  [[nodiscard]] Place<Real> operator[](Index k) const { return {pixel[k], t[k]}; }
};

/// Output pixel k lies at first + k * stride on the axis.
template <class Real, class Number>
struct Placing {
  Axis axis;
  int first;
  int stride;
  const Number* offsets;
  Index count;
  Places<Real> out;
};

/// The pixels of the valid places.
struct Bounds {
  int top = std::numeric_limits<int>::max();
  int left = std::numeric_limits<int>::max();
  int bottom = -1;
  int right = -1;

  [[nodiscard]] Rect rect() const { return bottom < 0 ? Rect{} : between(top, left, bottom + 1, right + 1); }
};

/// The longest run that a kernel takes.
inline constexpr Index kMaxRun = 1024;

template <class Real>
struct Run {
  const Setup* setup;
  Carriers carriers;
  /// Every tap of the valid places, with NaN beyond the image and a vector of slack on both sides.
  Plane<Real> real;
  Plane<Real> imag;
  Places<Real> down;
  Places<Real> across;
  int first_col;  ///< The run's first column in the output.
  Index count;
  Real* out;
};

template <class Real, class Number>
void place_row(const Placing<Real, Number>& placing);

void widen(Bounds& bounds, const int* rows, const int* cols, Index count);

/// Interpolates one run, or two that differ only in their row. Returns how many pixels are missing.
template <class Real>
Index interpolate_rows(std::span<const Run<Real>> runs);

}  // namespace subpix::resample::cpu
