// The refiner on the CPU.
#pragma once

#include "offsets/refine/shape.h"

namespace subpix::offsets::cpu {

/// See refine_shape().
void run_shape(const Setup& setup, const Window& window, const Search& search, const ShapeKernel& kernel,
               const Planes& reference, const Planes& secondary, ShapeWorkspace& w, Evidence& out);

}  // namespace subpix::offsets::cpu
