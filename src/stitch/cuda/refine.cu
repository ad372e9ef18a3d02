#include "core/cuda/block_team.cuh"
#include "stitch/cuda/kernels.h"

namespace subpix::stitch::cuda {
namespace {

using dsp::kPatchSide;
using subpix::cuda::kWarp;
using subpix::cuda::warp_sum;

constexpr int kStep = 8;  // The loads of this many rows are under way together.
constexpr int kPartRows = 16 * kStep;
constexpr int kRefineThreads = 128;  // There is a thread for each number in LagSums.

constexpr Size parts_of(Size size) {
  return {ceil_div(size.rows, kPartRows), ceil_div(size.cols, kWarp)};
}

struct ColumnSums {
  float cross[kPatchSide];
  float first_squares[kPatchSide];
  float second_squares;
};

/// The first tile's rows wait in registers, so that the seven lags down cost two loads.
__device__ ColumnSums sum_column(const float* __restrict__ first, const float* __restrict__ second, int pitch,
                                 int rows) {
  constexpr int kSpan = kPatchSide - 1;
  ColumnSums sums{};
  float window[kSpan + kStep];
#pragma unroll
  for (int k = 0; k < kSpan; ++k) window[k] = __ldg(first + k * pitch);
    // The lags' squares differ only by the rows at each end.
#pragma unroll
  for (int lag = kSpan - 1; lag >= 0; --lag)
    sums.first_squares[lag] = sums.first_squares[lag + 1] + window[lag] * window[lag];
  float squares = 0;
  first += kSpan * pitch;
  for (int y = 0; y < rows; y += kStep) {
    float values[kStep];
#pragma unroll
    for (int k = 0; k < kStep; ++k) {
      window[kSpan + k] = y + k < rows ? __ldg(first + (y + k) * pitch) : 0;
      values[k] = y + k < rows ? __ldg(second + (y + k) * pitch) : 0;
    }
#pragma unroll
    for (int k = 0; k < kStep; ++k) {
      squares += window[kSpan + k] * window[kSpan + k];
      sums.second_squares += values[k] * values[k];
#pragma unroll
      for (int lag = 0; lag < kPatchSide; ++lag) sums.cross[lag] += values[k] * window[k + lag];
    }
#pragma unroll
    for (int k = 0; k < kSpan; ++k) window[k] = window[kStep + k];
  }
#pragma unroll
  for (int lag = kSpan; lag >= 0; --lag) {
    sums.first_squares[lag] += squares;
    const float last = lag > 0 ? __ldg(first + (rows - 1 - kSpan + lag) * pitch) : 0;
    squares -= last * last;
  }
  return sums;
}

/// A warp takes one lag across, and each lane a column.
__global__ void __launch_bounds__(kWarp* kPatchSide)
    lag_sums_kernel(const Batch batch, const float* planes, const Finding* findings, LagSums* parts) {
  const Task& task = batch.tasks[blockIdx.y];
  const Finding& finding = findings[task.index];
  if (finding.state != Finding::State::refining) return;
  const Size size = refine_crops(task, finding.best.lag).second.area.size();
  const int across = parts_of(size).cols;
  const int count = parts_of(size).area();
  const int pitch = batch.refined().cols;
  const float* first = planes + 2 * blockIdx.y * batch.refined().area();
  const float* second = first + batch.refined().area();
  parts += blockIdx.y * parts_of(batch.most_refined).area();

  for (int index = blockIdx.x; index < count; index += gridDim.x) {
    const int top = index / across * kPartRows;
    const int x = index % across * kWarp + threadIdx.x;
    const Index at = top * Index{pitch} + x;
    const ColumnSums own = x < size.cols ? sum_column(first + at + threadIdx.y, second + at, pitch,
                                                      lesser<int>(kPartRows, size.rows - top))
                                         : ColumnSums{};
    LagSums& part = parts[index];
#pragma unroll
    for (int lag = 0; lag < kPatchSide; ++lag) {
      const float cross = warp_sum(own.cross[lag]);
      const float squares = warp_sum(own.first_squares[lag]);
      if (threadIdx.x > 0) continue;
      part.cross[lag * kPatchSide + threadIdx.y] = cross;
      part.first_squares[lag * kPatchSide + threadIdx.y] = squares;
    }
    const float squares = warp_sum(own.second_squares);
    if (threadIdx.x == 0 && threadIdx.y == 0) part.second_squares = squares;
  }
}

__global__ void refine_step_kernel(const Batch batch, const dsp::PeakKernel kernel, const LagSums* parts,
                                   bool last_try, Finding* findings) {
  constexpr int kNumbers = sizeof(LagSums) / sizeof(float);
  static_assert(kNumbers <= kRefineThreads);
  __shared__ LagSums all;
  const Task& task = batch.tasks[blockIdx.x];
  Finding& finding = findings[task.index];
  if (finding.state != Finding::State::refining) return;
  if (threadIdx.x < kNumbers) {
    const int count = parts_of(refine_crops(task, finding.best.lag).second.area.size()).area();
    const auto* numbers =
        reinterpret_cast<const float*>(parts + blockIdx.x * parts_of(batch.most_refined).area());
    double sum = 0;
#pragma unroll 8
    for (int part = 0; part < count; ++part) sum += numbers[part * kNumbers + threadIdx.x];
    reinterpret_cast<float*>(&all)[threadIdx.x] = sum;
  }
  subpix::cuda::BlockTeam{}.once([&] { refine_step(task, kernel, all, last_try, finding); });
}

}  // namespace

int lag_parts(Size most_refined) {
  return parts_of(most_refined).area();
}

void refine_once(const Batch& batch, const float* planes, int attempt, LagSums* parts, Finding* findings) {
  lag_sums_kernel<<<dim3(blocks_per_overlap(attempt), batch.count), dim3(kWarp, kPatchSide), 0,
                    batch.stream>>>(batch, planes, findings, parts);
  refine_step_kernel<<<batch.count, kRefineThreads, 0, batch.stream>>>(batch, seam_peak_kernel(), parts,
                                                                       attempt == kRefineTries, findings);
  subpix::cuda::check_launch("refining seams");
}

}  // namespace subpix::stitch::cuda
