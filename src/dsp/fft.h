// Plans for the CPU's small FFTs. The transforms themselves are in cpu/fft-inl.h.
#pragma once

#include <vector>

#include "core/samples.h"
#include "subpix/geometry.h"

namespace subpix::dsp {

/// The smallest length, at least `length` and 2, with no prime factor above 5.
[[nodiscard]] Index smooth_length(Index length);

/// Joins `radix` transforms of length `done` into one, `repeats` times over.
template <class Real>
struct FftPass {
  int radix;
  Index done;
  Index repeats;
  std::vector<Complex<Real>> twiddles;  ///< There are radix - 1 factors for each of the `done` frequencies.
};

/// A Stockham FFT, which needs no reordering pass.
template <class Real>
class FftPlan {
 public:
  /// `length` must have no prime factor above 5; see smooth_length().
  explicit FftPlan(Index length);

  [[nodiscard]] Index length() const { return length_; }
  [[nodiscard]] const std::vector<FftPass<Real>>& passes() const { return passes_; }

 private:
  Index length_;
  std::vector<FftPass<Real>> passes_;
};

}  // namespace subpix::dsp
