// Questions to the driver that the runtime has no plain call for.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

namespace subpix::cuda {

/// Succeeds if this build has kernels that the current GPU can run.
[[nodiscard]] cudaError_t probe_kernels();

/// CUDA loads a kernel when it is first launched, and every thread's uploads wait meanwhile. A kernel that
/// every run of offsets needs is registered with one of these, so that it can be loaded before any upload.
struct EarlyKernel {
  template <class... Parameters>
  explicit EarlyKernel(void (*kernel)(Parameters...)) {
    all().push_back(reinterpret_cast<const void*>(kernel));
  }
  [[nodiscard]] static std::vector<const void*>& all();
};

void load_early_kernels();

/// Whether anything in the process has started this GPU.
[[nodiscard]] bool context_is_active(int device);

}  // namespace subpix::cuda
