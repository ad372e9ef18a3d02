// Checks the options and lays the grid.
#pragma once

#include "subpix/offsets.h"

namespace subpix::offsets {

/// Pixels on a side of an image. Kernels keep positions in 32 bits, and the fine planes double them.
inline constexpr Index kMaxImageSide = Index{1} << 28;

/// Throws OptionError, naming the option, its value and the rule that it breaks.
[[nodiscard]] Grid lay_grid(Size reference, const OffsetsOptions& options);

/// Throws InputError if the image is empty or too large.
void check_image_size(const char* which, Size size);

}  // namespace subpix::offsets
