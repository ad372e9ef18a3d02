#include <algorithm>

#include "core/cuda/block_team.cuh"
#include "offsets/cuda/cell_view.cuh"

namespace subpix::offsets::cuda {
namespace {

constexpr int kBoxThreads = 96;  // There is a thread for each column of the usual chip.

/// The area less its first sample, which keeps a mean precise on a pedestal and exact for a constant.
__device__ Levelled from_first(const Plane<float>& plane, const Rect& area) {
  const float first = *plane.at(area.row, area.col);
  return {plane, area, first == first ? first : 0};
}

/// Visits each sample once. A lane keeps its column, so that its loads need only a step down.
template <class Visit>
__device__ void each_sample(const Levelled& area, Visit visit) {
  constexpr int kWarps = kBoxThreads / kWarp;
  const int first = threadIdx.x / kWarp;
  for (int x = threadIdx.x % kWarp; x < area.cols; x += kWarp) {
    const float* sample = area.data + Index{first} * area.pitch + x;
#pragma unroll 8
    for (int y = first; y < area.rows; y += kWarps, sample += kWarps * area.pitch)
      visit(__ldg(sample) - area.level);
  }
}

__device__ CellLevels find_levels(const CellBatch& batch, const Cell& cell) {
  const BlockTeam team;
  CellLevels levels{static_cast<float>(cell.rows * cell.cols)};
  Levelled pattern = from_first(batch.reference, cell.pattern());
  const Levelled chip = from_first(batch.secondary, cell.chip(batch.search));
  float pattern_sum = 0;
  each_sample(pattern, [&](float value) { pattern_sum += value; });
  float sum = 0;
  float known = 0;
  float furthest = 0;
  each_sample(chip, [&](float value) {
    if (value == value) {
      sum += value;
      known += 1;
    }
    furthest = fmaxf(furthest, fabsf(value));
  });
  known = team.total(known);
  levels.chip_level = chip.level + team.total(sum) / fmaxf(known, 1);
  levels.chip_has_gaps = known < static_cast<float>(chip.rows * chip.cols);
  levels.chip_reach = 2 * team.highest(furthest);

  levels.pattern_mean = pattern.level += team.total(pattern_sum) / levels.pixels;
  float squares = 0;
  each_sample(pattern, [&](float value) { squares += value * value; });
  levels.pattern_squares = team.total(squares);
  return levels;
}

/// A block takes a cell. Threads slide the box down the columns into shared memory, `band` lags at a time,
/// then across those rows in place.
__global__ void __launch_bounds__(kBoxThreads) box_kernel(const CellBatch batch, int band, int pitch) {
  extern __shared__ float shared[];
  float* running = shared;           // The column sums that the last band ended with, as [2][pitch].
  float* rows = shared + 2 * pitch;  // The band's column sums, as [band][2][pitch].

  const Cell cell = batch.cells[blockIdx.x];
  if (cell.rows == 0) return;
  const CellLevels levels = find_levels(batch, cell);
  if (threadIdx.x == 0) batch.store.levels[blockIdx.x] = levels;
  if (!(levels.pattern_squares < kInfinity)) return;

  const Levelled chip{batch.secondary, cell.chip(batch.search), levels.chip_level};
  const int lag_cols = batch.lag_cols();
  const BlockTeam team;
  for (int first = 0; first < batch.lag_rows(); first += band) {
    const int count = min(band, batch.lag_rows() - first);
    team.each(chip.cols, [&](int x) {
      float sum = first == 0 ? 0 : running[x];
      float square = first == 0 ? 0 : running[pitch + x];
#pragma unroll 8
      for (int y = 0; y < (first == 0 ? cell.rows - 1 : 0); ++y) {
        const float value = chip.at(y, x);
        sum += value;
        square += value * value;
      }
#pragma unroll 8
      for (int k = 0; k < count; ++k) {
        const int y = first + k;
        const float entering = chip.at(y + cell.rows - 1, x);
        const float leaving = y == 0 ? 0 : chip.at(y - 1, x);
        sum += entering - leaving;
        square += (entering - leaving) * (entering + leaving);
        rows[2 * k * pitch + x] = sum;
        rows[(2 * k + 1) * pitch + x] = square;
      }
      running[x] = sum;
      running[pitch + x] = square;
    });
    team.each(2 * count, [&](int k) {
      float* row = rows + k * pitch;
      float sum = 0;
#pragma unroll 8
      for (int x = 0; x < cell.cols; ++x) sum += row[x];
#pragma unroll 4
      for (int x = 0; x + 1 < lag_cols; ++x) {
        const float change = row[x + cell.cols] - row[x];
        row[x] = sum;
        sum += change;
      }
      row[lag_cols - 1] = sum;
    });
    float* sums = batch.store.sums(blockIdx.x) + first * lag_cols;
    float* squares = batch.store.squares(blockIdx.x) + first * lag_cols;
    for (int x = threadIdx.x % kWarp; x < lag_cols; x += kWarp) {
#pragma unroll 4
      for (int k = threadIdx.x / kWarp; k < count; k += kBoxThreads / kWarp) {
        sums[k * lag_cols + x] = rows[2 * k * pitch + x];
        squares[k * lag_cols + x] = rows[(2 * k + 1) * pitch + x];
      }
    }
  }
}

const EarlyKernel kEarlyBoxes(box_kernel);

}  // namespace

void sum_boxes(const CellBatch& batch, cudaStream_t stream) {
  // Little shared memory lets many blocks hide each other's latency. One band of the widest chip takes 33
  // KiB.
  constexpr int kSharedBytes = 14 << 10;
  // An odd pitch puts the rows in different banks.
  const int pitch = static_cast<int>(batch.largest_chip.cols) | 1;
  const int row_bytes = 2 * pitch * sizeof(float);
  const int band = std::clamp(kSharedBytes / row_bytes - 1, 1, batch.lag_rows());
  box_kernel<<<batch.count(), kBoxThreads, (band + 1) * row_bytes, stream>>>(batch, band, pitch);
  check_launch("summing boxes");
}

}  // namespace subpix::offsets::cuda
