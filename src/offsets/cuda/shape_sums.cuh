// How a thread block sums a window under a shape.
#pragma once

#include "core/cuda/block_team.cuh"
#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {

inline constexpr int kMostShapeThreads = kParts * kWarp;

/// The threads for each of this many windows. Much of a fit is serial, so small blocks, of which many run at
/// once, waste least. Few windows need larger ones to fill the GPU, as far as their samples can employ them.
[[nodiscard]] constexpr int shape_threads(Index windows, const Setup& setup) {
  constexpr Index kResidentThreads = kResidentBlocks * 256;
  constexpr Index kLeastSamples = 4;  // Each thread should have this many.
  const ShapeLattice lattice(setup);
  int threads = kWarp;
  while (threads < kMostShapeThreads && windows * threads < kResidentThreads &&
         2 * threads * kLeastSamples <= lattice.rows * lattice.cols)
    threads *= 2;
  return threads;
}

/// A warp takes a part.
struct SumPartsByWarp {
  template <int kTerms, class Products>
  __device__ __forceinline__ void sum(const ShapedWindow& window, Products products, ShapeSums& out) const {
    constexpr int kProducts = ShapeSums::kProducts;
    constexpr int kMoments = ShapeSums::count(kTerms) - kProducts;
    constexpr int kRounded = (kMoments / kWarp + 1) * kWarp;
    __shared__ float by_warp[kMostShapeThreads / kWarp][kRounded];
    const int lane = threadIdx.x % kWarp;
    const int warp = threadIdx.x / kWarp;
    const int warps = blockDim.x / kWarp;
    float moments[kRounded]{};
    __syncthreads();
    for (int k = warp; k < kParts; k += warps) {
      const Rect part = window.lattice.part(k);
      const int cols = part.cols;
      float sums[kWarp / 2]{};
      for (int i = lane; i < static_cast<int>(part.area()); i += kWarp) {
        const int row = static_cast<int>(part.row) + i / cols;
        const int col = static_cast<int>(part.col) + i % cols;
        const ShapeSums::Products own = products(window.weighed(row, col));
#pragma unroll
        for (int n = 0; n < kProducts; ++n) sums[n] += own[n];
        const auto [y, x] = window.lattice.unit_place(row, col);
        const float ys[]{1, y, y * y, y * y * y, y * y * y * y};
        const float xs[]{1, x, x * x, x * x * x, x * x * x * x};
#pragma unroll
        for (int n = 0; n < kMoments; ++n) {
          const ShapeSums::Moment moment = ShapeSums::moment_at(kProducts + n);
          moments[n] += own[moment.product] * (ys[moment.y] * xs[moment.x]);
        }
      }
      const float sum = sum_transposed<kWarp / 2>(sums);
      if (lane < kProducts) out.parts[k][lane] = sum;
    }
#pragma unroll
    for (int first = 0; first < kMoments; first += kWarp)
      by_warp[warp][first + lane] = sum_transposed<kWarp>(moments + first);
    __syncthreads();
    for (int n = threadIdx.x; n < kMoments; n += blockDim.x) {
      float sum = 0;
      for (int other = 0; other < warps; ++other) sum += by_warp[other][n];
      out.all[kProducts + n] = sum;
    }
  }
};

}  // namespace subpix::offsets::cuda
