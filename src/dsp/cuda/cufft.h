// Batched 2-D FFTs by cuFFT, which is loaded on first use so that the library runs without it.
#pragma once

#include <cufft.h>

#include "subpix/geometry.h"

namespace subpix::dsp::cuda {

[[nodiscard]] bool cufft_available();

/// Transforms `batch` packed arrays of `size`. A spectrum has size.cols / 2 + 1 columns.
class RealFft {
 public:
  enum class Direction : unsigned char { forward, inverse };

  /// Throws Error if cuFFT is not installed.
  RealFft(Direction direction, Size size, Index batch, cudaStream_t stream, bool in_double = false);
  ~RealFft();
  RealFft(const RealFft&) = delete;
  RealFft& operator=(const RealFft&) = delete;

  /// The inverse transform is not scaled, and it overwrites the spectra too.
  void run(float* samples, float2* spectra) const;
  void run(double* samples, double2* spectra) const;

 private:
  Direction direction_;
  cufftHandle plan_ = 0;
};

/// Transforms `batch` packed arrays of `size` in place, on the default stream.
class ComplexFft {
 public:
  /// Throws Error if cuFFT is not installed.
  ComplexFft(Size size, Index batch, bool in_double);
  ~ComplexFft();
  ComplexFft(const ComplexFft&) = delete;
  ComplexFft& operator=(const ComplexFft&) = delete;

  /// `direction` is CUFFT_FORWARD or CUFFT_INVERSE, which is not scaled.
  void run(void* samples, int direction) const;

 private:
  bool in_double_;
  cufftHandle plan_;
};

}  // namespace subpix::dsp::cuda
