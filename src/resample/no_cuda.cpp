// In a build without CUDA, gpu::require() throws, and so these never return.
#include "core/gpu.h"
#include "resample/arrays.h"
#include "resample/backend.h"

namespace subpix::resample {

std::unique_ptr<Backend> cuda_backend(int device, int /*threads*/) {
  gpu::require(device);
  return nullptr;
}

std::vector<dsp::Carrier> carriers_on_device(const ImageView& /*image*/, const Rect& /*cells*/,
                                             int /*stride*/) {
  gpu::require(0);
  return {};
}

void sample_on_gpu(const PointSampling& /*job*/, int device) {
  gpu::require(device);
}

void oversample_on_gpu(const Oversampling& /*job*/, int device) {
  gpu::require(device);
}

}  // namespace subpix::resample
