// The direct correlator, on the tensor cores that every GPU has had since Turing.
//
// One row of the pattern, repeated in columns that each lie one place lower, is a banded matrix. Sixteen rows
// of the chip times that matrix give the row's share of 16 lags down by any number across. Samples are
// rounded to half precision, and sums are single: a correlation is then good to about 1e-5, and only has to
// find the peak.
#include <cuda_fp16.h>

#include "core/cuda/crew.cuh"
#include "offsets/cuda/cell_view.cuh"

namespace subpix::offsets::cuda {
namespace {

using subpix::cuda::kWarp;

constexpr int kBlock = 8;  // the side of the matrices that the instructions are made of
constexpr int kPieceRows = 32;
constexpr int kMaxWarps = 3;  // which fit the 41 lags of the default search

/// A power of two that brings samples of at most `reach` well within half precision's range.
__device__ float scale_for(float reach) {
  // Below the lower limit, the squares that a reach may come from have underflowed.
  return ldexpf(1, 13 - clamped(ilogbf(reach), -60, 100));
}

/// Two blocks side by side, each of 16 rows. A lane gives the address of one row of one.
__device__ __forceinline__ void load_blocks(const __half2* row, unsigned* out) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))
               : "memory");
}

/// Adds a 16 x 8 matrix times an 8 x 8 one. Lane 4 g + t holds columns 2 t and 2 t + 1 of rows g and g + 8 of
/// `left` and `sums`, and rows 2 t and 2 t + 1 of column g of `right`.
__device__ __forceinline__ void multiply_add(const unsigned* left, unsigned right, float (&sums)[4]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left[0]), "r"(left[1]), "r"(right));
}

/// Stores pair(y, k) for each of `rows` x kPairs. Loads come in runs, so that their waits overlap.
template <int kPairs, int kPitch, class Pair>
__device__ __forceinline__ void stage(int rows, float scale, __half2 (*out)[kPitch], Pair pair) {
  constexpr int kRun = 6;
  for (unsigned first = threadIdx.x; first < rows * kPairs; first += kRun * blockDim.x) {
    float2 values[kRun];
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      const unsigned i = first + k * blockDim.x;
      values[k] = pair(i / kPairs, i % kPairs);
    }
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      const unsigned i = first + k * blockDim.x;
      if (i < rows * kPairs)
        out[i / kPairs][i % kPairs] = __floats2half2_rn(scale * values[k].x, scale * values[k].y);
    }
  }
}

/// A warp takes 16 lags down and kLagBlocks blocks of them across, and the pattern in pieces of kPieceCols.
template <int kLagBlocks, int kPieceCols>
__global__ void __launch_bounds__(kMaxWarps* kWarp) direct_kernel(const CellBatch batch) {
  constexpr int kBandBlocks = kPieceCols / kBlock + 1;
  constexpr int kChipBlocks = round_up(kLagBlocks + kBandBlocks - 1, 2);
  constexpr int kBandPairs = kPieceCols + 2 * kBlock;
  // An odd number of blocks, so that neighbouring rows fall in different banks.
  constexpr int kChipPitch = (kChipBlocks + 1) * kBlock / 2;
  // Element kBlock + x holds the pattern's samples x and x + 1, since a lane's pair may begin at any x.
  __shared__ __half2 band[kPieceRows][kBandPairs];
  __shared__ alignas(16) __half2 chip[kPieceRows + kMaxWarps * kDirectLagRows - 1][kChipPitch];

  if (!searchable(batch, blockIdx.x)) return;
  const Levelled cell_pattern = pattern_of(batch, blockIdx.x);
  const Levelled cell_chip = chip_of(batch, blockIdx.x);
  const float pattern_scale = scale_for(sqrtf(batch.store.levels[blockIdx.x].pattern_squares));
  const float chip_scale = scale_for(batch.store.levels[blockIdx.x].chip_reach);
  const int lag_rows = blockDim.x / kWarp * kDirectLagRows;
  const int first_down = blockIdx.y * lag_rows;
  const int first_across = blockIdx.z * kLagBlocks * kBlock;
  const int lane = threadIdx.x % kWarp;
  const int own_down = threadIdx.x / kWarp * kDirectLagRows;

  float sums[kLagBlocks][4]{};
  for (int top = 0; top < cell_pattern.rows; top += kPieceRows) {
    for (int left = 0; left < cell_pattern.cols; left += kPieceCols) {
      const int rows = min(kPieceRows, cell_pattern.rows - top);
      __syncthreads();
      stage<kBandPairs>(rows, pattern_scale, band, [&](int y, int k) {
        const auto sample = [&](int x) {
          const float value = cell_pattern.padded(top + y, left + max(x, 0));
          return x >= 0 && x < kPieceCols ? value : 0;
        };
        return float2{sample(k - kBlock), sample(k - kBlock + 1)};
      });
      stage<kChipBlocks * kBlock / 2>(rows + lag_rows - 1, chip_scale, chip, [&](int y, int k) {
        const int row = top + first_down + y;
        const int col = left + first_across + 2 * k;
        return float2{cell_chip.extended(row, col), cell_chip.extended(row, col + 1)};
      });
      __syncthreads();
#pragma unroll 2
      for (int y = 0; y < rows; ++y) {
        unsigned blocks[2 * kChipBlocks];
#pragma unroll
        for (int k = 0; k < kChipBlocks; k += 2)
          load_blocks(&chip[y + own_down + lane % 16][(k + lane / 16) * kBlock / 2], blocks + 2 * k);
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

  float* out = batch.store.cross(blockIdx.x);
  const float2 unscale{1 / pattern_scale, 1 / chip_scale};
#pragma unroll
  for (int n = 0; n < kLagBlocks; ++n) {
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int down = first_down + own_down + lane / 4 + k / 2 * kBlock;
      const int across = first_across + n * kBlock + lane % 4 * 2 + k % 2;
      if (down < batch.lag_rows() && across < batch.lag_cols())
        out[down * batch.lag_cols() + across] = sums[n][k] * unscale.x * unscale.y;
    }
  }
}

template <int kLagBlocks>
void launch(const CellBatch& batch, cudaStream_t stream) {
  const Index warps = ceil_div(batch.lag_rows(), kDirectLagRows);
  const Index tiles_down = ceil_div(warps, kMaxWarps);
  const dim3 grid(batch.count(), tiles_down, ceil_div(batch.lag_cols(), kLagBlocks * kBlock));
  const bool narrow = batch.largest_chip.cols - batch.lag_cols() < kDirectColumns;
  const auto kernel =
      narrow ? direct_kernel<kLagBlocks, kDirectColumns> : direct_kernel<kLagBlocks, 2 * kDirectColumns>;
  kernel<<<grid, ceil_div(warps, tiles_down) * kWarp, 0, stream>>>(batch);
}

// The wide tile makes the most of each load, and fits the default search; the narrow one wastes less on small
// ones.
constexpr int kWideTile = 6;
constexpr int kNarrowTile = 3;

}  // namespace

int direct_lag_cols(int lag_cols) {
  return (lag_cols > kNarrowTile * kBlock ? kWideTile : kNarrowTile) * kBlock;
}

void correlate_direct(const CellBatch& batch, cudaStream_t stream) {
  if (direct_lag_cols(batch.lag_cols()) == kWideTile * kBlock) {
    launch<kWideTile>(batch, stream);
  } else {
    launch<kNarrowTile>(batch, stream);
  }
  subpix::cuda::check_launch("correlating");
}

}  // namespace subpix::offsets::cuda
