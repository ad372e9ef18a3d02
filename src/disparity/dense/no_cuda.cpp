#include "core/gpu.h"
#include "disparity/dense/kernels.h"

namespace subpix::dense {

std::unique_ptr<Kernels> cuda_kernels(int device, void* /*stream*/) {
  gpu::require(device);  // This throws in a build without CUDA.
  return nullptr;
}

}  // namespace subpix::dense
