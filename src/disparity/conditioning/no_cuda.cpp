#include "core/gpu.h"
#include "disparity/conditioning/mending.h"

namespace subpix::disparity {

// These throw in a build without CUDA.
void CudaMender::mend(std::span<const Plane<const float>> /*bands*/, const Mending& /*mending*/,
                      const Plane<float>& /*scratch*/, const Plane<float>& /*luminance*/,
                      unsigned long long* /*hot*/) const {
  gpu::require(device);
}

void CudaMender::halve(const Plane<float>& /*picture*/, const Plane<float>& /*half*/) const {
  gpu::require(device);
}

}  // namespace subpix::disparity
