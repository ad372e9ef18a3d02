// The GPU's resampling kernels. Pointers are to device memory, and every call only queues work.
#pragma once

#include "core/cuda/uploader.h"
#include "resample/backend.h"

namespace subpix::resample::cuda {

using subpix::cuda::DeviceImage;

/// Where the pixels of an area of the output lie in the secondary.
struct Sources {
  Geometry geometry;
  Rect area;
  /// The offsets, which have no declared no-data value. Both are float64 or both float32, which a lattice
  /// must be.
  DeviceImage down;
  DeviceImage across;
};

/// The bounds of the valid places. All four are held as maxima, so that zero means empty: ~top, ~left, bottom
/// + 1 and right + 1.
struct Bounds {
  unsigned most[4];

  [[nodiscard]] Rect rect() const {
    return most[2] == 0 ? Rect{} : between(~most[0], ~most[1], most[2], most[3]);
  }
};

/// Places round differently in each precision, so `in_double` must say which the output has.
void find_bounds(const Sources& sources, bool in_double, Bounds* out, cudaStream_t stream);

struct Resampling {
  Sources sources;
  /// The image has the output's type, and holds every tap that lies within the secondary.
  DeviceImage image;
  Carriers carriers;
  Fringe fringe;
  Target out;                   ///< The output, from the area's corner.
  unsigned long long* missing;  ///< The kernel adds its missing pixels to this count.
};

/// A kernel whose coefficients have a copy on the device, in the output's precision.
struct DeviceKernel {
  const Kernel* kernel;
  const void* coefficients;

  template <class Real>
  [[nodiscard]] Piecewise<Real> view() const {
    Piecewise<Real> own = kernel->view<Real>();
    own.coefficients = static_cast<const Real*>(coefficients);
    return own;
  }
};

/// Copies the kernel's coefficients on the default stream.
[[nodiscard]] DeviceKernel upload(const Kernel& kernel, SampleType type,
                                  subpix::cuda::DeviceBuffer<char>& memory);

void resample(const Resampling& pass, const DeviceKernel& down, const DeviceKernel& across,
              cudaStream_t stream);

/// Calls `visit` with a value of the aligned CUDA type for one of the four output types, and one of its
/// parts.
template <class Visit>
void with_output_type(SampleType type, Visit visit) {
  if (type == SampleType::float32) return visit(float{}, float{});
  if (type == SampleType::float64) return visit(double{}, double{});
  if (type == SampleType::complex64) return visit(float2{}, float{});
  visit(double2{}, double{});
}

}  // namespace subpix::resample::cuda
