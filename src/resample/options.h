// Checks what the caller gave, and puts it in the form that kernels take.
#pragma once

#include <vector>

#include "resample/setup.h"

namespace subpix::resample {

// Each throws InputError or OptionError.

void check(const ResampleOptions& options);
[[nodiscard]] std::vector<Polynomial> polynomials(const ResampleOptions& options);
[[nodiscard]] Fringe fringe(const ResampleOptions& options);
[[nodiscard]] Geometry geometry(const Warp& warp, Size output, Size secondary, int taps);

}  // namespace subpix::resample
