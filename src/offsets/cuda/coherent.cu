#include <algorithm>

#include "core/cuda/crew.cuh"
#include "offsets/cuda/kernels.h"
#include "offsets/match.h"

namespace subpix::offsets::cuda {
namespace {

constexpr int kThreads = 256;

struct ComplexImage {
  DeviceImage image;

  __device__ const Rect& area() const { return image.area; }
  __device__ Complex<float> at(int y, int x) const {
    if (image.type == SampleType::complex64) return decode(image.at<Complex<float>>(y, x), image.no_data);
    if (image.type == SampleType::complex128) return decode(image.at<Complex<double>>(y, x), image.no_data);
    return decode(image.at<Complex<std::int16_t>>(y, x), image.no_data);
  }
};

/// A block takes windows in turn, so that its scratch stays in cache.
__global__ void __launch_bounds__(kThreads, 2)
    coherent_kernel(const __grid_constant__ Setup setup, const __grid_constant__ CoherentKernels kernels,
                    const WindowBatch batch, const CoherentInputs in, float* scratch, Index scratch_floats,
                    Evidence* out) {
  __shared__ CoherentWorkspace workspace;
  for (int k = blockIdx.x; k < batch.count(); k += gridDim.x) {
    if (!wants_coherent(setup, batch.windows[k], in.searches[k], in.evidence[k])) continue;
    const CoherentTask task =
        coherent_task(setup, batch.windows[k], batch.gradients != nullptr ? batch.gradients[k] : Gradient{},
                      in.searches[k], in.evidence[k].peak, in.carriers);
    refine_coherent(subpix::cuda::Crew{}, kernels, task, ComplexImage{in.reference},
                    ComplexImage{in.secondary}, scratch + blockIdx.x * scratch_floats, workspace, out[k]);
  }
}

}  // namespace

void correlate_coherently(const CoherentKernels& kernels, const Batch& batch, const WindowBatch& windows,
                          const CoherentInputs& inputs, DeviceBuffer<float>& scratch, Evidence* out,
                          cudaStream_t stream) {
  Index floats = CoherentScratch(batch.setup.window, {}, nullptr).floats;
  for (const Gradient& gradient : batch.gradients)
    floats = std::max(floats, CoherentScratch(batch.setup.window, gradient, nullptr).floats);
  const int blocks = blocks_with_scratch(windows.count(), floats);
  coherent_kernel<<<blocks, kThreads, 0, stream>>>(batch.setup, kernels, windows, inputs,
                                                   scratch.reserve(blocks * floats), floats, out);
  subpix::cuda::check_launch("correlating coherently");
}

}  // namespace subpix::offsets::cuda
