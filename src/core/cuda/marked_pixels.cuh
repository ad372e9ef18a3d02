// Runs a function object on the few pixels of an image that have a mark.
#pragma once

#include <cstdint>

#include "core/cuda/runtime.h"

namespace subpix::cuda {

inline constexpr int kMarksPerThread = sizeof(uint4);

template <class Step>
__global__ void marked_kernel(const std::uint8_t* marks, Index count, int cols, const Step step) {
  const Index first = (Index{blockIdx.x} * blockDim.x + threadIdx.x) * kMarksPerThread;
  if (first + kMarksPerThread <= count) {
    const uint4 all = *reinterpret_cast<const uint4*>(marks + first);
    if ((all.x | all.y | all.z | all.w) == 0) return;
  }
  for (Index k = first; k < lesser(first + kMarksPerThread, count); ++k) {
    if (marks[k] != 0) step(static_cast<int>(k / cols), static_cast<int>(k % cols));
  }
}

/// Calls step(y, x) for each pixel whose byte in `marks` is not zero. The marks are packed, and begin on a
/// multiple of 16 bytes.
template <class Step>
void each_marked_pixel(const std::uint8_t* marks, Size size, const Step& step, cudaStream_t stream) {
  constexpr int kThreads = 256;
  marked_kernel<<<ceil_div(size.area(), kThreads * kMarksPerThread), kThreads, 0, stream>>>(
      marks, size.area(), size.cols, step);
}

}  // namespace subpix::cuda
