// Sampling and oversampling arrays, on each device. Types are the four floating-point ones.
#pragma once

#include "subpix/kernel.h"

namespace subpix::resample {

struct PointSampling {
  SampleType type;
  Memory memory;
  Samples<void> image;
  const Kernel* kernel;
  std::span<const Point> points;
  LocalCarrier<double> carrier;
  void* out;

  template <class T>
  [[nodiscard]] Samples<T> typed(const void* data) const {
    return {static_cast<const T*>(data), image.rows, image.cols, image.pitch};
  }
  template <class Real>
  [[nodiscard]] LocalCarrier<Real> rounded_carrier() const {
    return {static_cast<Real>(carrier.down), static_cast<Real>(carrier.rate),
            static_cast<Real>(carrier.across)};
  }
};

struct Oversampling {
  SampleType type;
  Memory memory;
  Batch<void> in;
  int factor;
  const Kernel* kernel;  ///< The kernel, or null to oversample by FFT.
  void* out;
};

/// Where output pixel `index` lies on an axis oversampled by `factor`.
template <class Real>
SUBPIX_HD Place<Real> oversampled_place(int index, int factor, int taps) {
  return place<Real>(index / factor, static_cast<double>(index % factor) / factor, taps);
}

/// Oversamples on the threads of the current arena.
void oversample_on_cpu(const Oversampling& job);

void sample_on_gpu(const PointSampling& job, int device);
void oversample_on_gpu(const Oversampling& job, int device);

}  // namespace subpix::resample
