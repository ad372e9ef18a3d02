#include "core/cuda/block_team.cuh"
#include "offsets/cuda/cell_view.cuh"
#include "offsets/cuda/shortlist.cuh"

namespace subpix::offsets::cuda {
namespace {

constexpr int kWeightedThreads = 128;
/// A thread takes this many lags down together. They share its loads of the chip.
constexpr int kLagsDown = 4;

struct HasGaps {
  Strategy strategy;
  WindowBatch batch;
  CellStore store;

  __device__ bool operator()(int k) const {
    return batch.windows[k].status == Status::measured &&
           has_gaps(join(strategy.cells_of(store, k / batch.cols, k % batch.cols)));
  }
};

struct Content {
  float share;
  float mean;
  float squares;
};

/// Measures the samples present in an area. The mean is taken about the highest sample, which keeps it
/// precise on a pedestal and exact for a constant.
__device__ Content content_of(const Plane<float>& plane, const Rect& area) {
  const BlockTeam team;
  Levelled pixels{plane, area, 0};
  float highest = -kInfinity;
  float count = 0;
  team.spread(pixels.rows, pixels.cols, [&](int y, int x) {
    const float value = pixels.raw(y, x);
    highest = fmaxf(highest, value);
    count += value == value ? 1 : 0;
  });
  count = team.total(count);
  if (count == 0) return {};
  pixels.level = team.highest(highest);
  pixels.level += team.sum(pixels.rows, pixels.cols, [&](int y, int x) { return pixels.at(y, x); }) / count;
  return {
      count / static_cast<float>(area.area()), pixels.level,
      team.sum(pixels.rows, pixels.cols, [&](int y, int x) { return pixels.at(y, x) * pixels.at(y, x); })};
}

__global__ void __launch_bounds__(kWeightedThreads)
    coverage_kernel(const __grid_constant__ Setup setup, const Window* windows, const CellBatch cells,
                    const SearchMemory memory) {
  for (int i = blockIdx.x; i < *memory.shortlist.count; i += gridDim.x) {
    const int k = memory.shortlist.windows[i];
    const Content pattern = content_of(cells.reference, setup.pattern(windows[k]));
    const Content chip = content_of(cells.secondary, setup.chip(windows[k]));
    if (threadIdx.x == 0)
      memory.coverages[k] = {pattern.share, chip.share,      pattern.mean,
                             chip.mean,     pattern.squares, chip.squares};
  }
}

/// A sample, as its weight, its value and its square. All are zero where it is missing.
struct Weighted {
  float weight = 0;
  float value = 0;
  float square = 0;
};

__device__ Weighted weighted(const Levelled& pixels, int y, int x) {
  const float raw = pixels.raw(y, x);
  return raw == raw ? Weighted{1, raw, raw * raw} : Weighted{};
}

/// A block takes pieces of the listed windows' surfaces in turn, and a thread a few lags down one column.
__global__ void __launch_bounds__(kWeightedThreads)
    weighted_kernel(const __grid_constant__ Setup setup, const Window* windows, const CellBatch cells,
                    const SearchMemory memory) {
  const int lag_cols = cells.lag_cols();
  const int tasks = static_cast<int>(ceil_div(cells.lag_rows(), kLagsDown)) * lag_cols;
  const Index pieces = ceil_div(tasks, kWeightedThreads);
  for (Index piece = blockIdx.x; piece < *memory.shortlist.count * pieces; piece += gridDim.x) {
    const int k = memory.shortlist.windows[piece / pieces];
    const int task = static_cast<int>(piece % pieces) * kWeightedThreads + threadIdx.x;
    const Coverage coverage = memory.coverages[k];
    if (task >= tasks || !coverage.searchable()) continue;
    const Levelled pattern{cells.reference, setup.pattern(windows[k]), coverage.pattern_mean};
    const Levelled chip{cells.secondary, setup.chip(windows[k]), coverage.chip_mean};
    const int top = task / lag_cols * kLagsDown;
    const int left = task % lag_cols;

    WeightedSums all[kLagsDown];
    for (int x = 0; x < pattern.cols; ++x) {
      const auto chip_at = [&](int y) { return weighted(chip, min(top + y, chip.rows - 1), left + x); };
      // A sum for each column keeps the rounding low.
      WeightedSums column[kLagsDown];
      Weighted below[kLagsDown];
#pragma unroll
      for (int lag = 1; lag < kLagsDown; ++lag) below[lag] = chip_at(lag - 1);
#pragma unroll 4
      for (int y = 0; y < pattern.rows; ++y) {
        const Weighted f = weighted(pattern, y, x);
#pragma unroll
        for (int lag = 0; lag < kLagsDown; ++lag) {
          const Weighted g = below[lag] = lag + 1 < kLagsDown ? below[lag + 1] : chip_at(y + lag);
          column[lag] += {f.weight * g.weight, f.value * g.weight,  f.square * g.weight,
                          f.weight * g.value,  f.weight * g.square, f.value * g.value};
        }
      }
#pragma unroll
      for (int lag = 0; lag < kLagsDown; ++lag) all[lag] += column[lag];
    }
    float* surface = memory.surfaces + k * cells.store.surface_floats;
#pragma unroll
    for (int lag = 0; lag < kLagsDown; ++lag) {
      if (top + lag >= cells.lag_rows()) break;
      surface[(top + lag) * lag_cols + left] =
          weighted_correlation(all[lag], coverage, static_cast<float>(setup.window.area()));
    }
  }
}

const EarlyKernel kEarlyWeighted(weighted_kernel);

}  // namespace

void correlate_weighted(const Setup& setup, const WindowBatch& windows, const CellBatch& cells,
                        const SearchMemory& memory, cudaStream_t stream) {
  make_shortlist(windows.count(), HasGaps{setup.strategy, windows, cells.store}, memory.shortlist, stream);
  coverage_kernel<<<lesser(windows.count(), kResidentBlocks), kWeightedThreads, 0, stream>>>(
      setup, windows.windows, cells, memory);
  weighted_kernel<<<2 * kResidentBlocks, kWeightedThreads, 0, stream>>>(setup, windows.windows, cells,
                                                                        memory);
  check_launch("searching beside gaps");
}

}  // namespace subpix::offsets::cuda
