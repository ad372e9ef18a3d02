// Turns what the caller asked for into a device and a thread count.
#pragma once

#include <initializer_list>

#include "subpix/execution.h"
#include "subpix/image.h"

namespace subpix {

/// Checks `execution`, the GPU's existence included, and gives it a definite thread count.
[[nodiscard]] Execution checked(Execution execution);

/// The device for a job that would take `core_seconds` on one CPU core. Images in device memory decide it.
[[nodiscard]] Device choose_device(const Execution& execution, double core_seconds,
                                   std::initializer_list<const ImageSource*> images);

}  // namespace subpix
