// Products of small matrices in half precision, which every GPU since Turing can take.
#pragma once

#include <cuda_fp16.h>

namespace subpix::offsets::cuda {

inline constexpr int kBlock = 8;  // The instructions work on matrices with this side.

/// Two neighbouring elements of a matrix, as a lane holds them.
__device__ __forceinline__ unsigned half_pair(float first, float second) {
  const __half2 pair = __floats2half2_rn(first, second);
  return reinterpret_cast<const unsigned&>(pair);
}

/// Adds a 16 x 8 matrix times an 8 x 8 one. Lane 4 g + t holds columns 2 t and 2 t + 1 of rows g and g + 8 of
/// `left` and `sums`, and rows 2 t and 2 t + 1 of column g of `right`.
__device__ __forceinline__ void multiply_add(const unsigned* left, unsigned right, float (&sums)[4]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left[0]), "r"(left[1]), "r"(right));
}

}  // namespace subpix::offsets::cuda
