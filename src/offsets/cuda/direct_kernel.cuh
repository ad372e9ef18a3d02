// The direct correlator, on the tensor cores that every GPU has had since Turing.
//
// One row of the pattern, repeated in columns that each lie one place lower, is a banded matrix. Sixteen rows
// of the chip times that matrix give the row's share of 16 lags down by any number across. Samples are
// rounded to half precision, and sums are single: a correlation is then good to about 1e-5, and only has to
// find the peak.
#pragma once

#include <cuda_fp16.h>

#include "core/cuda/block_team.cuh"
#include "offsets/cuda/cell_view.cuh"
#include "offsets/cuda/tensor_cores.cuh"

namespace subpix::offsets::cuda {

inline constexpr int kPieceRows = 32;
inline constexpr int kMaxWarps = 3;  // Three warps cover the 41 lags of the default search.

/// A power of two that brings samples of at most `reach` well within half precision's range.
__device__ inline float scale_for(float reach) {
  // Below the lower limit, the squares that a reach may come from have underflowed.
  return ldexpf(1, 13 - clamped(ilogbf(reach), -60, 100));
}

/// Loads two blocks side by side, each of 16 rows. A lane gives the address of one row of one.
__device__ __forceinline__ void load_blocks(const __half* row, unsigned* out) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))
               : "memory");
}

/// Calls put(y, x, sample) for `rows` x kCols samples from (top, left), where the edge repeats and a missing
/// sample is NaN. A thread keeps its columns, and loads a dozen samples at a time so that their waits
/// overlap.
template <int kCols, class Put>
__device__ __forceinline__ void stage_samples(Levelled from, int top, int left, int rows, Put put) {
  constexpr int kLanes = kWarp / 2;
  constexpr int kAcross = kCols / kLanes;
  constexpr int kRun = 12 / kAcross * kAcross;
  // Without this, the compiler adds the area's place to the plane's anew, in 64 bits, for every load.
  asm("" : "+l"(from.data));
  const int step = blockDim.x / kLanes;
  for (int first = threadIdx.x / kLanes; first < rows; first += kRun / kAcross * step) {
    const auto row = [&](int k) { return first + k / kAcross * step; };
    const auto col = [&](int k) { return static_cast<int>(threadIdx.x % kLanes) + k % kAcross * kLanes; };
    float samples[kRun];
#pragma unroll
    for (int k = 0; k < kRun; ++k)
      samples[k] = from.raw(min(top + row(k), from.rows - 1), min(left + col(k), from.cols - 1));
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      if (row(k) < rows) put(row(k), col(k), samples[k]);
    }
  }
}

/// A warp takes 16 lags down and kLagBlocks blocks of them across, and the pattern in pieces of kPieceCols.
/// `tasks` gives for each number whether it is wanted(), its pattern() and its chip(), and where its packed
/// surface goes, out(). Those two have their `pixels`, convert() one of them, and give the factor that undoes
/// the conversion's scale, unscale().
template <int kLagBlocks, int kPieceCols, class Tasks>
__global__ void __launch_bounds__(kMaxWarps* kWarp)
    direct_kernel(const Tasks tasks, int all_rows, int all_cols) {
  constexpr int kBandBlocks = kPieceCols / kBlock + 1;
  constexpr int kChipBlocks = round_up(kLagBlocks + kBandBlocks - 1, 2);
  constexpr int kBandPairs = kPieceCols + 2 * kBlock;
  // A row has an odd number of blocks, so that neighbouring rows fall in different banks.
  constexpr int kChipPitch = (kChipBlocks + 1) * kBlock;
  // Element kBlock + x holds the pattern's samples x and x + 1, since a lane's pair may begin at any x.
  __shared__ alignas(16) __half2 band[kPieceRows][kBandPairs];
  __shared__ alignas(16) __half chip[kPieceRows + kMaxWarps * kDirectLagRows - 1][kChipPitch];

  if (!tasks.wanted(blockIdx.x)) return;
  const auto first = tasks.pattern(blockIdx.x);
  const auto second = tasks.chip(blockIdx.x);
  const Levelled& cell_pattern = first.pixels;
  const Levelled& cell_chip = second.pixels;
  const int lag_rows = blockDim.x / kWarp * kDirectLagRows;
  const int first_down = blockIdx.y * lag_rows;
  const int first_across = blockIdx.z * kLagBlocks * kBlock;
  const int lane = threadIdx.x % kWarp;
  const int own_down = threadIdx.x / kWarp * kDirectLagRows;

  for (unsigned k = threadIdx.x; k < sizeof band / sizeof(uint4); k += blockDim.x)
    reinterpret_cast<uint4*>(band)[k] = {};
  float sums[kLagBlocks][4]{};
  for (int top = 0; top < cell_pattern.rows; top += kPieceRows) {
    for (int left = 0; left < cell_pattern.cols; left += kPieceCols) {
      const int rows = min(kPieceRows, cell_pattern.rows - top);
      __syncthreads();
      stage_samples<kPieceCols>(cell_pattern, top, left, rows, [&](int y, int x, float sample) {
        band[y][kBlock + x].x = band[y][kBlock + x - 1].y =
            first.convert(left + x < cell_pattern.cols ? sample : kNan);
      });
      stage_samples<kChipBlocks * kBlock>(
          cell_chip, top + first_down, left + first_across, rows + lag_rows - 1,
          [&](int y, int x, float sample) { chip[y][x] = second.convert(sample); });
      __syncthreads();
#pragma unroll 2
      for (int y = 0; y < rows; ++y) {
        unsigned blocks[2 * kChipBlocks];
#pragma unroll
        for (int k = 0; k < kChipBlocks; k += 2)
          load_blocks(&chip[y + own_down + lane % 16][(k + lane / 16) * kBlock], blocks + 2 * k);
#pragma unroll
        for (int k = 0; k < kBandBlocks; ++k) {
          const auto weights =
              *reinterpret_cast<const unsigned*>(&band[y][(k + 1) * kBlock + lane % 4 * 2 - lane / 4]);
#pragma unroll
          for (int n = 0; n < kLagBlocks; ++n) multiply_add(blocks + 2 * (n + k), weights, sums[n]);
        }
      }
    }
  }

  float* out = tasks.out(blockIdx.x);
  const float2 unscale{first.unscale(), second.unscale()};
#pragma unroll
  for (int n = 0; n < kLagBlocks; ++n) {
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int down = first_down + own_down + lane / 4 + k / 2 * kBlock;
      const int across = first_across + n * kBlock + lane % 4 * 2 + k % 2;
      if (down < all_rows && across < all_cols)
        out[down * all_cols + across] = sums[n][k] * unscale.x * unscale.y;
    }
  }
}

// The wide tile makes the most of each load, and fits the default search; the narrow one wastes less on small
// ones.
inline constexpr int kWideTile = 6;
inline constexpr int kNarrowTile = 3;

template <int kPieceCols, class Tasks>
void launch_direct(const Tasks& tasks, int count, int lag_rows, int lag_cols, cudaStream_t stream) {
  const Index warps = ceil_div(lag_rows, kDirectLagRows);
  const Index tiles_down = ceil_div(warps, kMaxWarps);
  const int tile = direct_lag_cols(lag_cols);
  const auto kernel = tile == kWideTile * kBlock ? direct_kernel<kWideTile, kPieceCols, Tasks>
                                                 : direct_kernel<kNarrowTile, kPieceCols, Tasks>;
  kernel<<<dim3(count, tiles_down, ceil_div(lag_cols, tile)), ceil_div(warps, tiles_down) * kWarp, 0,
           stream>>>(tasks, lag_rows, lag_cols);
}

}  // namespace subpix::offsets::cuda
