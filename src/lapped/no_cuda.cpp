#include "core/gpu.h"
#include "lapped/backend.h"

namespace subpix::lapped {

std::unique_ptr<Backend> cuda_backend(int device, int /*threads*/) {
  gpu::require(device);  // This throws in a build without CUDA.
  return nullptr;
}

}  // namespace subpix::lapped
