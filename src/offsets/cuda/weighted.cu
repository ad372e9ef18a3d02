#include "core/cuda/block_team.cuh"
#include "offsets/cuda/direct_kernel.cuh"
#include "offsets/cuda/pixels.cuh"
#include "offsets/cuda/shortlist.cuh"

namespace subpix::offsets::cuda {
namespace {

constexpr int kWeightedThreads = 128;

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
  const int k = memory.shortlist.windows[blockIdx.x];
  const Content pattern = content_of(cells.reference, setup.pattern(windows[k]));
  const Content chip = content_of(cells.secondary, setup.chip(windows[k]));
  if (threadIdx.x == 0)
    memory.coverages[k] = {pattern.share, chip.share, pattern.mean, chip.mean, pattern.squares, chip.squares};
}

/// What is correlated of each sample. All are zero where it is missing. A square is taken in two pieces that
/// add up exactly, since the variance of a flat area far from the mean would drown in the rounding of one.
enum class Power : unsigned char { weight, value, square, rest_of_square };

struct PoweredPixels {
  static constexpr float kSquareScale = 0x1p-14F;  // This brings the largest square back within range.

  Levelled pixels;
  float scale;
  Power power;

  __device__ __half convert(float sample) const {
    const float value = __half2float(__float2half(scale * sample));
    const float square = kSquareScale * value * value;
    const float rest = square - __half2float(__float2half(square));
    const float powered = power < Power::square ? (power == Power::weight ? 1 : value)
                                                : (power == Power::square ? square : rest);
    return __float2half(sample == sample ? powered : 0);
  }
  __device__ float unscale() const {
    return power == Power::weight ? 1
                                  : (power == Power::value ? 1 / scale : 1 / (kSquareScale * scale) / scale);
  }
};

/// The correlations that give the WeightedSums of some listed windows. The first four take each power of the
/// pattern, the next three those of the chip, and the last both values.
struct WeightedTasks {
  static constexpr int kEach = 8;

  Size window;
  Size search;
  const Window* windows;
  CellBatch cells;
  SearchMemory memory;
  const int* listed;
  float* sums;

  __device__ const Coverage& coverage(int task) const { return memory.coverages[listed[task / kEach]]; }
  __device__ Rect area(int task) const {
    const Window& own = windows[listed[task / kEach]];
    return {own.row, own.col, window.rows, window.cols};
  }

  __device__ bool wanted(int task) const { return coverage(task).searchable(); }
  __device__ PoweredPixels pattern(int task) const {
    const int k = task % kEach;
    return {{cells.reference, area(task), coverage(task).pattern_mean},
            scale_for(sqrtf(coverage(task).pattern_squares)),
            static_cast<Power>(k < 4 ? k : k / 7)};
  }
  __device__ PoweredPixels chip(int task) const {
    const int k = task % kEach;
    const Window& own = windows[listed[task / kEach]];
    return {{cells.secondary,
             grown(moved(area(task), own.shift_down, own.shift_across), search.rows, search.cols),
             coverage(task).chip_mean},
            scale_for(sqrtf(coverage(task).chip_squares)),
            static_cast<Power>(k < 4 ? 0 : (k == 7 ? 1 : k - 3))};
  }
  __device__ float* out(int task) const { return sums + task * cells.store.surface_floats; }

  /// Fills one lag of a listed window's surface.
  __device__ void operator()(int entry, int lag) const {
    const int first = entry * kEach;
    if (!wanted(first)) return;
    const auto sum = [&](int k) { return out(first + k)[lag]; };
    memory.surfaces[listed[entry] * cells.store.surface_floats + lag] =
        weighted_correlation({sum(0), sum(1), sum(2) + sum(3), sum(4), sum(5) + sum(6), sum(7)},
                             coverage(first), static_cast<float>(window.area()));
  }
};

const EarlyKernel kEarlyWeighted(direct_kernel<kWideTile, 2 * kDirectColumns, WeightedTasks>);

}  // namespace

void correlate_weighted(const Setup& setup, const WindowBatch& windows, const CellBatch& cells,
                        const SearchMemory& memory, DeviceBuffer<float>& scratch, cudaStream_t stream) {
  const int count = make_shortlist(windows.count(), HasGaps{setup.strategy, windows, cells.store},
                                   memory.shortlist, stream);
  if (count == 0) return;
  coverage_kernel<<<count, kWeightedThreads, 0, stream>>>(setup, windows.windows, cells, memory);
  const Index floats = WeightedTasks::kEach * cells.store.surface_floats;
  // The sums take no more than the batch's own surfaces do.
  const int most =
      blocks_with_scratch(lesser<int>(count, ceil_div(windows.count(), WeightedTasks::kEach)), floats);
  WeightedTasks tasks{
      setup.window, setup.search, windows.windows, cells, memory, nullptr, scratch.reserve(most * floats)};
  for (int first = 0; first < count; first += most) {
    const int some = lesser(most, count - first);
    tasks.listed = memory.shortlist.windows + first;
    launch_direct<2 * kDirectColumns>(tasks, some * WeightedTasks::kEach, cells.lag_rows(), cells.lag_cols(),
                                      stream);
    each_pixel({some, setup.lags().area()}, tasks, stream);
  }
  check_launch("searching beside gaps");
}

}  // namespace subpix::offsets::cuda
