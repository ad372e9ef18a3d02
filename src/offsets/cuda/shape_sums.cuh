// How a thread block sums a window under a shape.
#pragma once

#include "core/cuda/block_team.cuh"
#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {

inline constexpr int kShapeThreads = 256;

/// Sums 32 values over a warp, and returns to each lane the sum of the value with its own number. At each
/// stage a lane hands half of its values to its partner, so this takes 31 shuffles in place of 160.
__device__ __forceinline__ float sum_transposed(float* values) {
#pragma unroll
  for (int gap = kWarp / 2; gap > 0; gap /= 2) {
    const bool upper = (threadIdx.x & gap) != 0;
#pragma unroll
    for (int n = 0; n < kWarp / 2; ++n) {
      if (n >= gap) continue;
      const float given = upper ? values[n] : values[n + gap];
      values[n] = (upper ? values[n + gap] : values[n]) + __shfl_xor_sync(kAllLanes, given, gap);
    }
  }
  return values[0];
}

/// A warp takes a part.
struct SumPartsByWarp {
  template <class Terms>
  __device__ __forceinline__ void operator()(const ShapedWindow& window, Terms terms,
                                             ShapeSums::Sums* out) const {
    constexpr int kSums = std::tuple_size_v<decltype(terms({}))>;
    constexpr int kRounded = (kSums + kWarp - 1) / kWarp * kWarp;
    const int lane = threadIdx.x % kWarp;
    __syncthreads();
    for (int k = threadIdx.x / kWarp; k < kParts; k += kShapeThreads / kWarp) {
      const Rect part = window.lattice.part(k);
      const int cols = part.cols;
      float sums[kRounded]{};
      for (int i = lane; i < static_cast<int>(part.area()); i += kWarp) {
        const std::array<float, kSums> own = terms(
            window.weighed(static_cast<int>(part.row) + i / cols, static_cast<int>(part.col) + i % cols));
#pragma unroll
        for (int n = 0; n < kSums; ++n) sums[n] += own[n];
      }
#pragma unroll
      for (int first = 0; first < kSums; first += kWarp) {
        const float sum = sum_transposed(sums + first);
        if (first + lane < kSums) out[k][first + lane] = sum;
      }
    }
    __syncthreads();
  }
};

}  // namespace subpix::offsets::cuda
