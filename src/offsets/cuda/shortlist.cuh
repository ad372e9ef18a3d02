// Lists the windows that need a stage which most do not, so that its kernel spends nothing on the others.
#pragma once

#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {

template <class Wanted>
__global__ void shortlist_kernel(int windows, const __grid_constant__ Wanted wanted, const Shortlist list) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k < windows && wanted(k)) list.windows[atomicAdd(list.count, 1)] = k;
}

/// Waits for the stream, and returns the list's length. The order varies from run to run, so a window's
/// result must not depend on its place in the list.
template <class Wanted>
[[nodiscard]] int make_shortlist(int windows, const Wanted& wanted, const Shortlist& list,
                                 cudaStream_t stream) {
  constexpr int kThreads = 64;
  check(cudaMemsetAsync(list.count, 0, sizeof(int), stream), "listing windows");
  shortlist_kernel<<<ceil_div(windows, kThreads), kThreads, 0, stream>>>(windows, wanted, list);
  int count = 0;
  download(list.count, 1, &count, stream);
  return count;
}

}  // namespace subpix::offsets::cuda
