// A thread block as a team (see core/team.h). Its size must be a multiple of the warp's.
#pragma once

#include "core/team.h"

namespace subpix::cuda {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xFFFFFFFF;

struct Add {
  template <class T>
  __device__ __forceinline__ T operator()(T first, T second) const {
    return first + second;
  }
};

struct Greater {
  template <class T>
  __device__ __forceinline__ T operator()(T first, T second) const {
    return greater(first, second);
  }
};

/// Joins a value over a warp. Every lane gets the result, bit for bit the same.
template <class T, class Join>
__device__ __forceinline__ T warp_reduce(T value, Join join) {
  for (int gap = kWarp / 2; gap > 0; gap /= 2) value = join(value, __shfl_xor_sync(kAllLanes, value, gap));
  return value;
}

template <class T>
__device__ __forceinline__ T warp_sum(T value) {
  return warp_reduce(value, Add{});
}

template <class T>
__device__ __forceinline__ T warp_highest(T value) {
  return warp_reduce(value, Greater{});
}

/// Sums kCount values over a warp, and returns to each lane the sum of the value with its own number, modulo
/// kCount. At each stage a lane hands half of its values to its partner, so 32 values take 31 shuffles in
/// place of 160.
template <int kCount>
__device__ __forceinline__ float sum_transposed(float* values) {
#pragma unroll
  for (int gap = kCount / 2; gap > 0; gap /= 2) {
    const bool upper = (threadIdx.x & gap) != 0;
#pragma unroll
    for (int n = 0; n < kCount / 2; ++n) {
      if (n >= gap) continue;
      const float given = upper ? values[n] : values[n + gap];
      values[n] = (upper ? values[n + gap] : values[n]) + __shfl_xor_sync(kAllLanes, given, gap);
    }
  }
  float sum = values[0];
#pragma unroll
  for (int gap = kCount; gap < kWarp; gap *= 2) sum += __shfl_xor_sync(kAllLanes, sum, gap);
  return sum;
}

/// Starts an address on its way to the cache of that level.
template <int kLevel = 1>
__device__ __forceinline__ void prefetch(const void* address) {
  if constexpr (kLevel == 1) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
  } else {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
  }
}

/// Each call begins with a barrier, so that it cannot overwrite what another thread is still reading.
struct BlockTeam {
  template <class Work>
  __device__ __forceinline__ void once(Work work) const {
    __syncthreads();
    if (threadIdx.x == 0) work();
    __syncthreads();
  }

  template <class Work>
  __device__ __forceinline__ void each(int count, Work work) const {
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) work(i);
    __syncthreads();
  }

  template <class Work>
  __device__ __forceinline__ void each(int rows, int cols, Work work) const {
    __syncthreads();
    for (int i = threadIdx.x; i < rows * cols; i += blockDim.x) work(i / cols, i % cols);
    __syncthreads();
  }

  /// Joins every thread's value, in a fixed order.
  template <class T, class Join>
  __device__ __forceinline__ T reduce(T value, Join join) const {
    __shared__ T warps[kWarp];
    value = warp_reduce(value, join);
    __syncthreads();
    if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = value;
    __syncthreads();
    value = warps[0];
    for (int warp = 1; warp < blockDim.x / kWarp; ++warp) value = join(value, warps[warp]);
    return value;
  }

  __device__ __forceinline__ float total(float value) const { return reduce(value, Add{}); }

  template <class T>
  __device__ __forceinline__ T highest(T value) const {
    return reduce(value, Greater{});
  }

  /// Calls work(y, x) over a rectangle, with no barrier. Neighbouring threads take neighbouring elements.
  template <class Work>
  __device__ __forceinline__ void spread(int rows, int cols, Work work) const {
    const int down = blockDim.x / cols;
    const int across = blockDim.x % cols;
    int x = threadIdx.x % cols;
#pragma unroll 4
    for (int i = threadIdx.x, y = threadIdx.x / cols; i < rows * cols; i += blockDim.x) {
      work(y, x);
      x += across;
      y += x >= cols ? down + 1 : down;
      x -= x >= cols ? cols : 0;
    }
  }

  template <class Term>
  __device__ __forceinline__ float sum(int rows, int cols, Term term) const {
    float own = 0;
    spread(rows, cols, [&](int y, int x) { own += term(y, x); });
    return total(own);
  }

  template <class Accept>
  __device__ __forceinline__ Best best(const float* values, int count, Accept accept) const {
    __shared__ float warp_value[kWarp];
    __shared__ int warp_index[kWarp];
    Best found;
    const auto consider = [&](float value, int index) {
      if (value > found.value || (value == found.value && index < found.index)) found = {value, index};
    };
    // The bar is the warp's best value so far. With a bar for each lane, some lane would call `accept` at
    // nearly every turn.
    float bar = found.value;
    for (int first = 0; first < count; first += blockDim.x) {
      const int i = first + threadIdx.x;
      const bool higher = i < count && values[i] > bar && accept(i);
      if (higher) found = {values[i], i};
      if (__any_sync(kAllLanes, higher)) bar = warp_highest(found.value);
    }
    for (int gap = kWarp / 2; gap > 0; gap /= 2) {
      consider(__shfl_xor_sync(kAllLanes, found.value, gap), __shfl_xor_sync(kAllLanes, found.index, gap));
    }
    __syncthreads();
    if (threadIdx.x % kWarp == 0) {
      warp_value[threadIdx.x / kWarp] = found.value;
      warp_index[threadIdx.x / kWarp] = found.index;
    }
    __syncthreads();
    for (int warp = 0; warp < blockDim.x / kWarp; ++warp) consider(warp_value[warp], warp_index[warp]);
    return found;
  }

  template <class Term>
  __device__ __forceinline__ auto largest(int count, Term term) const {
    decltype(term(0)) found = -kInfinity;
    for (int i = threadIdx.x; i < count; i += blockDim.x) found = greater(found, term(i));
    return highest(found);
  }

  template <class Accept>
  __device__ __forceinline__ int first(int count, Accept accept) const {
    int i = threadIdx.x;
    while (i < count && !accept(i)) i += blockDim.x;
    return -highest(-lesser(i, count));
  }
};

}  // namespace subpix::cuda
