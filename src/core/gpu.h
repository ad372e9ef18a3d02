// What the portable code needs of the CUDA runtime. A build without CUDA reports no GPU and throws.
#pragma once

#include <cstdint>

#include "subpix/execution.h"
#include "subpix/image.h"

namespace subpix::gpu {

/// Whether the image is an array in a GPU's memory. If it is, its view() is not null.
[[nodiscard]] inline bool holds(const ImageSource& image) {
  return image.view() != nullptr && image.view()->memory() == Memory::device;
}

/// Throws OptionError, with the reason, if there is no such GPU.
void require(int index);

/// Starts the GPU if need be. Returns false if it is too old for this build, or busy in exclusive mode.
[[nodiscard]] bool usable(int index);

/// Whether this process has already paid for starting a GPU.
[[nodiscard]] bool started();

/// The GPU that holds `pointer`. Throws InputError if none does.
[[nodiscard]] int owner(const void* pointer);

/// Whether each sample lies on a multiple of its size, as the kernels need. A view need only align the parts
/// of a complex sample.
[[nodiscard]] inline bool is_aligned(const ImageView& image) {
  return (reinterpret_cast<std::uintptr_t>(image.at({0, 0})) | image.row_bytes()) %
             sample_bytes(image.info().type) ==
         0;
}

/// Copies `rows` rows of `bytes` each from a GPU's memory to the host's.
void download(void* out, Index out_row_bytes, const void* in, Index in_row_bytes, Index rows, Index bytes);

}  // namespace subpix::gpu
