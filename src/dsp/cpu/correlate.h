// Sums over a template laid on a larger chip, at every lag where it fits. Each result is a packed array of
// (chip - template + 1) rows and columns, and may be overrun by two vectors.
#pragma once

#include <map>
#include <span>

#include "core/buffer.h"
#include "dsp/cpu/patch.h"
#include "dsp/fft.h"
#include "dsp/whitening.h"

namespace subpix::dsp::cpu {

/// The number of lags down that correlate_direct() computes together.
inline constexpr int kDirectLags = kSpareRows + 1;

/// The sum of the products of `pattern` with the chip beneath it. The areas in `coming` are meanwhile
/// prefetched, since the sums leave the memory bus idle.
void correlate_direct(const Patch& pattern, const Patch& chip, float* out,
                      std::span<const Plane<float>> coming = {});

/// The sums of the chip's samples, and of their squares, beneath a box.
void box_sums(const Patch& chip, Size box, float* sums, float* squares, Buffer<float>& scratch);

/// Computes the same sums as correlate_direct(), by FFT.
class FftCorrelator {
 public:
  explicit FftCorrelator(Size largest_chip);

  /// The capacity that both patches must have.
  [[nodiscard]] Size padded() const { return {down_.length(), across_.length()}; }

  void correlate(const Patch& pattern, const Patch& chip, float* out);

 private:
  FftPlan<float> down_;
  FftPlan<float> across_;
  Buffer<float> scratch_;
};

/// Circular correlation with a whitened spectrum.
template <class Real>
class WhitenedCorrelator {
 public:
  /// The planes have the same size, with no prime factor above 5 in either side, and zeros after each row to
  /// a multiple of two vectors. `out` is packed, and peaks at the lag l for which second(p) is first(p + l).
  void correlate(const Plane<Real>& first, const Plane<Real>& second, const Whitening<Real>& whitening,
                 Real* out);

 private:
  std::map<Index, FftPlan<Real>> plans_;
  Buffer<Real> scratch_;
};

}  // namespace subpix::dsp::cpu
