// The stages that are written once for both devices, compiled for each instruction set.
#pragma once

#include "core/buffer.h"
#include "offsets/refine/coherent.h"
#include "offsets/search/prefilter.h"

namespace subpix::offsets::cpu {

/// Part of an image. A real one has no data in `imag`.
struct Samples {
  Plane<float> real;
  Plane<float> imag;

  [[nodiscard]] const Rect& area() const { return real.area; }
  [[nodiscard]] Complex<float> at(int y, int x) const {
    return {(real.data + y * real.pitch)[x], (imag.data + y * real.pitch)[x]};
  }
};

/// Overwrites `image`. The result lies in it or in `scratch`.
[[nodiscard]] Samples run_prefilters(const Prefilters& filters, const Plane<float>& image,
                                     Buffer<float>& scratch);

/// See deform_window().
void run_deform(const DeformKernel& kernel, const Gradient& gradient, const Planes& in, const Planes& out,
                Buffer<float>& scratch);

/// See refine_coherent().
void run_coherent(const CoherentKernels& kernels, const CoherentTask& task, const Samples& reference,
                  const Samples& secondary, Buffer<float>& scratch, CoherentWorkspace& w, Evidence& out);

}  // namespace subpix::offsets::cpu
