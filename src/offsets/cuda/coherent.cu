#include "core/cuda/block_team.cuh"
#include "offsets/cuda/kernels.h"
#include "offsets/refine/match.h"

namespace subpix::offsets::cuda {
namespace {

constexpr int kCoherentThreads = 256;

/// A complex image as refine_coherent() reads it, with zeros for its missing samples.
struct ComplexImage {
  const GappedImage& from;

  __device__ const Rect& area() const { return from.image.area; }
  __device__ Complex<float> decoded(int y, int x) const {
    const DeviceImage& image = from.image;
    if (image.type == SampleType::complex64) return decode(image.at<Complex<float>>(y, x), image.no_data);
    if (image.type == SampleType::complex128) return decode(image.at<Complex<double>>(y, x), image.no_data);
    return decode(image.at<Complex<std::int16_t>>(y, x), image.no_data);
  }
  __device__ Complex<float> at(int y, int x) const {
    const bool gap = from.gaps[y * area().cols + x] != 0;
    const Complex<float> value = decoded(y, x);
    return gap || value.real != value.real ? Complex<float>{} : value;
  }
};

/// A block takes windows in turn, so that its scratch stays in cache.
__global__ void __launch_bounds__(kCoherentThreads, 2)
    coherent_kernel(const __grid_constant__ Setup setup, const __grid_constant__ CoherentKernels kernels,
                    const WindowBatch batch, const __grid_constant__ CoherentInputs in, float* scratch,
                    Index scratch_floats, Evidence* out) {
  __shared__ CoherentWorkspace workspace;
  for (int k = blockIdx.x; k < batch.count(); k += gridDim.x) {
    if (!wants_coherent(setup, batch.windows[k], in.searches[k], in.evidence[k])) continue;
    const CoherentTask task =
        coherent_task(setup, batch.windows[k], in.searches[k], in.evidence[k], in.carriers);
    refine_coherent(BlockTeam{}, kernels, task, ComplexImage{in.reference}, ComplexImage{in.secondary},
                    scratch + blockIdx.x * scratch_floats, workspace, out[k]);
  }
}

}  // namespace

void correlate_coherently(const Setup& setup, const CoherentKernels& kernels, const WindowBatch& windows,
                          const CoherentInputs& inputs, DeviceBuffer<float>& scratch, Evidence* out,
                          cudaStream_t stream) {
  const Index floats = CoherentScratch(setup.window, coherent_margin(setup), nullptr).floats;
  const int blocks = blocks_with_scratch(windows.count(), floats);
  coherent_kernel<<<blocks, kCoherentThreads, 0, stream>>>(setup, kernels, windows, inputs,
                                                           scratch.reserve(blocks * floats), floats, out);
  check_launch("correlating coherently");
}

}  // namespace subpix::offsets::cuda
