// Runs a function object on every pixel of a rectangle.
#pragma once

#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {

template <class Step>
__global__ void pixel_kernel(int rows, int cols, int blocks_across, const Step step) {
  const int y = blockIdx.x / blocks_across * blockDim.y + threadIdx.y;
  const int x = blockIdx.x % blocks_across * blockDim.x + threadIdx.x;
  if (y < rows && x < cols) step(y, x);
}

template <class Step>
void each_pixel(Size size, const Step& step, cudaStream_t stream) {
  const dim3 threads(32, 8);
  const Index across = ceil_div(size.cols, threads.x);
  pixel_kernel<<<across * ceil_div(size.rows, threads.y), threads, 0, stream>>>(size.rows, size.cols, across,
                                                                                step);
}

}  // namespace subpix::offsets::cuda
