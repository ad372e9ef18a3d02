#include "offsets/cuda/kernels.h"
#include "offsets/cuda/sum_parts.cuh"
#include "offsets/match.h"

namespace subpix::offsets::cuda {
namespace {

/// A block takes a window. The bounds leave each thread the registers to load a row ahead.
__global__ void __launch_bounds__(kRefineThreads, 2)
    refine_kernel(const __grid_constant__ Setup setup, const WindowBatch batch, const Search* searches,
                  const Plane<float> reference, const Plane<float> secondary, Evidence* out) {
  __shared__ Workspace workspace;
  if (searches[blockIdx.x].status != Status::measured) return;
  gather_evidence(
      subpix::cuda::Crew{}, setup, batch.windows[blockIdx.x], searches[blockIdx.x], workspace,
      [&](const FineRequest& request) { sum_parts(request, reference, secondary, workspace); },
      out[blockIdx.x]);
}

/// A thread takes a window. Within the kernel above, this would keep a whole block waiting on one thread.
__global__ void conclude_kernel(const __grid_constant__ Setup setup, const WindowBatch batch,
                                const Search* searches, const Evidence* evidence, const Evidence* coherent,
                                Outcome* out) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= batch.count()) return;
  out[k] =
      conclude(setup, batch.windows[k], searches[k], evidence[k], setup.coherent ? coherent + k : nullptr);
}

}  // namespace

void refine_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                    const Plane<float>& reference, const Plane<float>& secondary, Evidence* out,
                    cudaStream_t stream) {
  // Half of the parts at a time. More threads would mostly wait while one fits the peak: 7% slower on Hopper.
  constexpr int kThreads = kRefineThreads / 2;
  refine_kernel<<<batch.count(), kThreads, 0, stream>>>(setup, batch, searches, reference, secondary, out);
  subpix::cuda::check_launch("refining");
}

void conclude_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                      const Evidence* evidence, const Evidence* coherent, Outcome* out, cudaStream_t stream) {
  constexpr int kThreads = 64;
  conclude_kernel<<<ceil_div(batch.count(), kThreads), kThreads, 0, stream>>>(setup, batch, searches,
                                                                              evidence, coherent, out);
  subpix::cuda::check_launch("concluding");
}

}  // namespace subpix::offsets::cuda
