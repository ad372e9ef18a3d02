// Questions to the driver that the runtime has no plain call for.
#pragma once

#include <cuda_runtime_api.h>

namespace subpix::cuda {

/// Succeeds if this build has kernels that the current GPU can run.
[[nodiscard]] cudaError_t probe_kernels();

/// Whether anything in the process has started this GPU.
[[nodiscard]] bool context_is_active(int device);

}  // namespace subpix::cuda
