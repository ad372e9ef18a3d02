#include <algorithm>

#include "core/cuda/crew.cuh"
#include "offsets/cuda/cell_view.cuh"

namespace subpix::offsets::cuda {
namespace {

using subpix::cuda::Crew;
using subpix::cuda::kWarp;

constexpr int kPiece = 32;  // the side of the part of a pattern held in shared memory
constexpr int kMaxThreads = 256;

// Lags across that a thread keeps. The wide tile makes the most of each load, and three of them fit the 41
// lags of the default search; the narrow one wastes less on small searches.
constexpr int kWideTile = 14;
constexpr int kNarrowTile = 6;

/// The lags that one thread block computes: `rows` down, and `groups` threads' worth across.
struct LagTile {
  int rows;
  int groups;
  int pitch;  ///< Of the chip in shared memory.
};

/// A thread slides 16 pattern values over one row of the chip held in registers, so that 224 multiply-adds
/// cost 19 loads. A warp's threads take different lags down, and so read the same pattern values.
template <int kLags>
__global__ void __launch_bounds__(kMaxThreads) direct_kernel(const CellBatch batch, const LagTile tile) {
  extern __shared__ float4 shared[];
  float* pattern = reinterpret_cast<float*>(shared);
  float* chip = pattern + kPiece * kPiece;

  if (!searchable(batch, blockIdx.x)) return;
  const Levelled cell_pattern = pattern_of(batch, blockIdx.x);
  const Levelled cell_chip = chip_of(batch, blockIdx.x);
  const int first_down = blockIdx.y * tile.rows;
  const int first_across = blockIdx.z * tile.groups * kLags;
  const int down = threadIdx.x % tile.rows;
  const int across = threadIdx.x / tile.rows * kLags;
  const bool active = threadIdx.x < tile.rows * tile.groups;
  const Crew crew;

  float sums[kLags]{};
  for (int top = 0; top < cell_pattern.rows; top += kPiece) {
    for (int left = 0; left < cell_pattern.cols; left += kPiece) {
      const int rows = min(kPiece, cell_pattern.rows - top);
      const int cols = min(kPiece, cell_pattern.cols - left);
      crew.spread(rows, kPiece,
                  [&](int y, int x) { pattern[y * kPiece + x] = cell_pattern.padded(top + y, left + x); });
      crew.spread(rows + tile.rows - 1, tile.pitch, [&](int y, int x) {
        chip[y * tile.pitch + x] = cell_chip.padded(top + first_down + y, left + first_across + x);
      });
      __syncthreads();
      for (int x = 0; active && x < cols; x += kDirectColumns) {
#pragma unroll 2
        for (int y = 0; y < rows; ++y) {
          alignas(16) float t[kDirectColumns];
          alignas(8) float b[kDirectColumns + kLags];
#pragma unroll
          for (int k = 0; k < kDirectColumns; k += 4) {
            *reinterpret_cast<float4*>(t + k) =
                *reinterpret_cast<const float4*>(pattern + y * kPiece + x + k);
          }
#pragma unroll
          for (int k = 0; k < kDirectColumns + kLags; k += 2) {
            *reinterpret_cast<float2*>(b + k) =
                *reinterpret_cast<const float2*>(chip + (y + down) * tile.pitch + x + across + k);
          }
#pragma unroll
          for (int k = 0; k < kDirectColumns; ++k) {
#pragma unroll
            for (int lag = 0; lag < kLags; ++lag) sums[lag] = fmaf(t[k], b[k + lag], sums[lag]);
          }
        }
      }
      __syncthreads();
    }
  }

  // Through shared memory, so that neighbouring threads write neighbouring lags.
#pragma unroll
  for (int lag = 0; lag < kLags; ++lag) {
    if (active) chip[down * tile.pitch + across + lag] = sums[lag];
  }
  __syncthreads();
  float* out = batch.store.cross(blockIdx.x) + first_down * batch.lag_cols() + first_across;
  crew.spread(min(tile.rows, batch.lag_rows() - first_down),
              min(tile.groups * kLags, batch.lag_cols() - first_across),
              [&](int y, int x) { out[y * batch.lag_cols() + x] = chip[y * tile.pitch + x]; });
}

template <int kLags>
void launch(const CellBatch& batch, cudaStream_t stream) {
  // These keep shared memory under 48 KiB, which every GPU grants.
  constexpr Index kMaxGroups = 6;
  constexpr Index kMaxRows = 64;

  const Index groups = ceil_div(batch.lag_cols(), kLags);
  const Index tiles_across = ceil_div(groups, kMaxGroups);
  LagTile tile{};
  tile.groups = ceil_div(groups, tiles_across);
  const Index tiles_down = ceil_div(batch.lag_rows(), std::min<Index>(kMaxRows, kMaxThreads / tile.groups));
  tile.rows = ceil_div(batch.lag_rows(), tiles_down);
  // An odd number of pairs, so that threads in neighbouring rows read different banks.
  tile.pitch = (kPiece + tile.groups * kLags) | 2;
  const Index floats = kPiece * kPiece + (kPiece + tile.rows - 1) * tile.pitch;
  direct_kernel<kLags>
      <<<dim3(batch.count(), tiles_down, tiles_across), round_up(tile.rows * tile.groups, kWarp),
         floats * sizeof(float), stream>>>(batch, tile);
}

}  // namespace

int direct_lags_per_thread(int lag_cols) {
  return 4 * round_up(lag_cols, kWideTile) > 5 * round_up(lag_cols, kNarrowTile) ? kNarrowTile : kWideTile;
}

void correlate_direct(const CellBatch& batch, cudaStream_t stream) {
  if (direct_lags_per_thread(batch.lag_cols()) == kWideTile) {
    launch<kWideTile>(batch, stream);
  } else {
    launch<kNarrowTile>(batch, stream);
  }
  subpix::cuda::check_launch("correlating");
}

}  // namespace subpix::offsets::cuda
