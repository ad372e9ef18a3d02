// What the portable code needs of the CUDA runtime. A build without CUDA reports no GPU and throws.
#pragma once

#include "subpix/execution.h"

namespace subpix::gpu {

/// Creates the GPU's context unless it exists. Throws OptionError if there is no such GPU.
void start(int index);

/// Whether this process has already paid for start().
[[nodiscard]] bool started();

/// The GPU that holds `pointer`. Throws InputError if none does.
[[nodiscard]] int owner(const void* pointer);

void download(void* out, Index out_row_bytes, const void* in, Index in_row_bytes, Index rows, Index bytes);

}  // namespace subpix::gpu
