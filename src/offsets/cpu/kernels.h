// The CPU's stages of matching that keep no state, compiled for each instruction set.
#pragma once

#include "core/buffer.h"
#include "offsets/refine/coherent.h"
#include "offsets/refine/shape.h"
#include "offsets/search/prefilter.h"

namespace subpix::offsets::cpu {

/// Part of an image. A real one has no data in `imag`.
struct Samples {
  Plane<float> real;
  Plane<float> imag;

  [[nodiscard]] const Rect& area() const { return real.area; }
};

/// Overwrites `image`. The result lies in it or in `scratch`.
[[nodiscard]] Samples run_prefilters(const Prefilters& filters, const Plane<float>& image,
                                     Buffer<float>& scratch);

/// See deform_window().
void run_deform(const DeformKernel& kernel, const Gradient& gradient, const Planes& in, const Planes& out,
                Buffer<float>& scratch);

/// The zero-mean normalised correlation at every lag, 0 where the chip is flat. Writes up to a vector beyond.
void join_surface(const WindowCells& cells, const CellLevels& levels, Index lags, float* out);

/// Copies of a window's pixels, laid out for the fit of its shape.
struct ShapeBuffers {
  Buffer<float> pattern;
  Buffer<float> chip;
};

/// See refine_shape().
void run_shape(const Setup& setup, const Window& window, const Search& search, const ShapeKernel& kernel,
               const Planes& reference, const Planes& secondary, ShapeBuffers& buffers, FitWorkspace& w,
               Evidence& out);

/// See fit_one_side().
[[nodiscard]] Outcome run_one_side(const Setup& setup, const SideStart& side, const ShapeKernel& kernel,
                                   const Planes& reference, const Planes& secondary, ShapeBuffers& buffers,
                                   Buffer<float>& scratch);

/// See refine_coherent().
void run_coherent(const CoherentKernels& kernels, const CoherentTask& task, const Samples& reference,
                  const Samples& secondary, Buffer<float>& scratch, CoherentWorkspace& w, Evidence& out);

}  // namespace subpix::offsets::cpu
