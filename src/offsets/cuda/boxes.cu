#include <algorithm>

#include "core/cuda/crew.cuh"
#include "offsets/cuda/cell_view.cuh"

namespace subpix::offsets::cuda {
namespace {

using subpix::cuda::Crew;

constexpr int kThreads = 96;  // a thread for each column of the usual chip

/// The area less its first sample, which keeps a mean precise on a pedestal and exact for a constant.
__device__ Levelled from_first(const Plane<float>& plane, const Rect& area) {
  const float first = *plane.at(area.row, area.col);
  return {plane, area, first == first ? first : 0};
}

__device__ CellLevels find_levels(const CellBatch& batch, const Cell& cell) {
  const Crew crew;
  CellLevels levels{static_cast<float>(cell.rows * cell.cols)};
  Levelled pattern = from_first(batch.reference, cell.pattern());
  pattern.level +=
      crew.sum(cell.rows, cell.cols, [&](int y, int x) { return pattern.raw(y, x); }) / levels.pixels;
  levels.pattern_mean = pattern.level;
  levels.pattern_squares =
      crew.sum(cell.rows, cell.cols, [&](int y, int x) { return pattern.raw(y, x) * pattern.raw(y, x); });

  const Levelled chip = from_first(batch.secondary, cell.chip(batch.search));
  float missing = 0;
  const float sum = crew.sum(chip.rows, chip.cols, [&](int y, int x) {
    const float value = chip.raw(y, x);
    missing += value == value ? 0 : 1;
    return value == value ? value : 0;
  });
  missing = crew.total(missing);
  levels.chip_level = chip.level + sum / fmaxf(static_cast<float>(chip.rows * chip.cols) - missing, 1);
  levels.chip_has_gaps = missing > 0;
  return levels;
}

/// A block takes a cell. Threads slide the box down the columns into shared memory, `band` lags at a time,
/// then across those rows in place.
__global__ void __launch_bounds__(kThreads) box_kernel(const CellBatch batch, int band, int pitch) {
  extern __shared__ float shared[];
  float* running = shared;           // [2][pitch]: the column sums that the last band ended with
  float* rows = shared + 2 * pitch;  // [band][2][pitch]

  const Cell cell = batch.cells[blockIdx.x];
  if (cell.rows == 0) return;
  const CellLevels levels = find_levels(batch, cell);
  if (threadIdx.x == 0) batch.store.levels[blockIdx.x] = levels;
  if (!(levels.pattern_squares < kInfinity)) return;

  const Levelled chip{batch.secondary, cell.chip(batch.search), levels.chip_level};
  const int lag_cols = batch.lag_cols();
  const Crew crew;
  for (int first = 0; first < batch.lag_rows(); first += band) {
    const int count = min(band, batch.lag_rows() - first);
    crew.each(chip.cols, [&](int x) {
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
    crew.each(2 * count, [&](int k) {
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
    crew.spread(count, lag_cols, [&](int k, int x) {
      sums[k * lag_cols + x] = rows[2 * k * pitch + x];
      squares[k * lag_cols + x] = rows[(2 * k + 1) * pitch + x];
    });
  }
}

}  // namespace

void sum_boxes(const CellBatch& batch, cudaStream_t stream) {
  // Little shared memory lets many blocks hide each other's latency. One band of the widest chip takes 33
  // KiB.
  constexpr int kSharedBytes = 14 << 10;
  const int pitch =
      static_cast<int>(batch.largest_chip.cols) | 1;  // odd, so that rows fall in different banks
  const int row_bytes = 2 * pitch * sizeof(float);
  const int band = std::clamp(kSharedBytes / row_bytes - 1, 1, batch.lag_rows());
  box_kernel<<<batch.count(), kThreads, (band + 1) * row_bytes, stream>>>(batch, band, pitch);
  subpix::cuda::check_launch("summing boxes");
}

}  // namespace subpix::offsets::cuda
