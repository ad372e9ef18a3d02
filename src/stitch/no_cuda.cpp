#include "core/gpu.h"
#include "stitch/backend.h"

namespace subpix::stitch {

std::unique_ptr<Backend> cuda_backend(int device, int /*threads*/, Index /*memory*/) {
  gpu::require(device);  // This throws in a build without CUDA.
  return nullptr;
}

bool cuda_has_fft() {
  return false;
}

}  // namespace subpix::stitch
