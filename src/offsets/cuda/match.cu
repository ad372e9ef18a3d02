#include "offsets/cuda/kernels.h"
#include "offsets/cuda/sum_parts.cuh"
#include "offsets/match.h"

namespace subpix::offsets::cuda {
namespace {

/// A block takes a window. Three blocks to a multiprocessor leave each thread the registers that it needs.
__global__ void __launch_bounds__(kRefineThreads, 3)
    match_kernel(const __grid_constant__ Setup setup, const WindowBatch batch, const Search* searches,
                 const Plane<float> reference, const Plane<float> secondary, Match* out) {
  __shared__ Workspace workspace;
  const Match match =
      match_window(subpix::cuda::Crew{}, setup, batch.windows[blockIdx.x], searches[blockIdx.x], workspace,
                   [&](const FineRequest& request) { sum_parts(request, reference, secondary, workspace); });
  if (threadIdx.x == 0) out[blockIdx.x] = match;
}

}  // namespace

void match_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                   const Plane<float>& reference, const Plane<float>& secondary, Match* out,
                   cudaStream_t stream) {
  match_kernel<<<batch.count(), kRefineThreads, 0, stream>>>(setup, batch, searches, reference, secondary,
                                                             out);
  subpix::cuda::check_launch("refining");
}

}  // namespace subpix::offsets::cuda
