#include "core/gpu.h"
#include "offsets/backend.h"

namespace subpix::offsets {

std::unique_ptr<Backend> cuda_backend(int device, int /*threads*/) {
  gpu::require(device);  // This always throws in a build without CUDA.
  return nullptr;
}

}  // namespace subpix::offsets
