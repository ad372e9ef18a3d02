// Checks what every job takes, and turns it into a device and a thread count.
#pragma once

#include <initializer_list>

#include "subpix/execution.h"
#include "subpix/image.h"

namespace subpix {

/// The most pixels that an image may have on a side. Kernels keep positions in 32 bits, and some double them.
inline constexpr Index kMaxImageSide = Index{1} << 28;

/// Throws InputError if the image is empty or too large.
void check_image_size(const char* which, Size size);

/// Throws OptionError unless the offset is within the largest image.
void check_reach(const char* option, Offset offset);

/// Throws OptionError unless `raster` is real and has the size of the image called `which`.
void check_companion(const char* option, const ImageSource& raster, const char* which, Size size);

/// Checks `execution`, the GPU's existence included, and gives it a definite thread count.
[[nodiscard]] Execution checked(Execution execution);

/// The definite number of threads, for work that needs no device.
[[nodiscard]] inline int thread_count(const Execution& execution) {
  return checked({{Device::Kind::cpu}, execution.threads}).threads;
}

/// The device for a job that would take `core_seconds` on one CPU core. If any of the images lies in a GPU's
/// memory, that GPU is chosen. Null images are ignored.
[[nodiscard]] Device choose_device(const Execution& execution, double core_seconds,
                                   std::initializer_list<const ImageSource*> images);

}  // namespace subpix
