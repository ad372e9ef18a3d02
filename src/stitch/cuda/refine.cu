#include "core/cuda/crew.cuh"
#include "stitch/cuda/kernels.h"

namespace subpix::stitch::cuda {
namespace {

using dsp::kPatchSide;
using subpix::cuda::kWarp;
using subpix::cuda::warp_sum;

constexpr int kPartRows = 10 * kPatchSide;  // the margin read above them is then a tenth
constexpr int kSettleThreads = 128;         // one for each number in LagSums

constexpr Size parts_of(Size size) {
  return {ceil_div(size.rows, kPartRows), ceil_div(size.cols, kWarp)};
}

/// A warp takes one lag across, and each lane a column. The first tile's rows wait in a ring of registers, so
/// that the seven lags down cost two loads.
__global__ void __launch_bounds__(kWarp* kPatchSide) sums_kernel(const Batch batch, const float* planes, const Finding* findings, LagSums* parts) {
  const Task& task = batch.tasks[blockIdx.z];
  const Finding& finding = findings[task.index];
  if (finding.state != Finding::State::refining) return;
  const Size size = refine_cuts(task, finding.best.lag).second.area.size();
  const Size count = parts_of(size);
  if (blockIdx.y >= count.rows || blockIdx.x >= count.cols) return;

  const int pitch = batch.refined().cols;
  const int top = blockIdx.y * kPartRows;
  const int x = blockIdx.x * kWarp + threadIdx.x;
  float cross[kPatchSide]{};
  float squares[kPatchSide]{};
  float second_squares = 0;
  if (x < size.cols) {
    const float* __restrict__ second = planes + (2 * blockIdx.z + 1) * batch.refined().area() + top * Index{pitch} + x;
    const float* __restrict__ first = second - batch.refined().area() + threadIdx.y;
    const int rows = lesser<int>(kPartRows, size.rows - top);
    float ring[kPatchSide];
#pragma unroll
    for (int k = 0; k + 1 < kPatchSide; ++k) ring[k] = __ldg(first + k * pitch);
    for (int y = 0; y < rows; y += kPatchSide) {
#pragma unroll
      for (int phase = 0; phase < kPatchSide; ++phase) {
        if (y + phase >= rows) continue;
        ring[(phase + kPatchSide - 1) % kPatchSide] = __ldg(first + (y + phase + kPatchSide - 1) * pitch);
        const float value = __ldg(second + (y + phase) * pitch);
        second_squares += value * value;
#pragma unroll
        for (int lag = 0; lag < kPatchSide; ++lag) {
          const float beneath = ring[(phase + lag) % kPatchSide];
          cross[lag] += value * beneath;
          squares[lag] += beneath * beneath;
        }
      }
    }
  }
  LagSums& part = parts[blockIdx.z * gridDim.y * gridDim.x + blockIdx.y * count.cols + blockIdx.x];
#pragma unroll
  for (int lag = 0; lag < kPatchSide; ++lag) {
    cross[lag] = warp_sum(cross[lag]);
    squares[lag] = warp_sum(squares[lag]);
    if (threadIdx.x > 0) continue;
    part.cross[lag * kPatchSide + threadIdx.y] = cross[lag];
    part.first_squares[lag * kPatchSide + threadIdx.y] = squares[lag];
  }
  second_squares = warp_sum(second_squares);
  if (threadIdx.x == 0 && threadIdx.y == 0) part.second_squares = second_squares;
}

__global__ void settle_kernel(const Batch batch, const dsp::PeakKernel kernel, const LagSums* parts, bool last_try, Finding* findings) {
  constexpr int kNumbers = sizeof(LagSums) / sizeof(float);
  static_assert(kNumbers <= kSettleThreads);
  __shared__ LagSums all;
  const Task& task = batch.tasks[blockIdx.x];
  Finding& finding = findings[task.index];
  if (finding.state != Finding::State::refining) return;
  if (threadIdx.x < kNumbers) {
    const int count = parts_of(refine_cuts(task, finding.best.lag).second.area.size()).area();
    const auto* numbers = reinterpret_cast<const float*>(parts + blockIdx.x * parts_of(batch.period).area());
    double sum = 0;
#pragma unroll 8
    for (int part = 0; part < count; ++part) sum += numbers[part * kNumbers + threadIdx.x];
    reinterpret_cast<float*>(&all)[threadIdx.x] = sum;
  }
  subpix::cuda::Crew{}.once([&] { settle(task, kernel, all, last_try, finding); });
}

}  // namespace

int lag_parts(Size period) {
  return parts_of(period).area();
}

void refine_once(const Batch& batch, const float* planes, bool last_try, LagSums* parts, Finding* findings) {
  const Size count = parts_of(batch.period);
  sums_kernel<<<dim3(count.cols, count.rows, batch.count), dim3(kWarp, kPatchSide), 0, batch.stream>>>(batch, planes, findings, parts);
  settle_kernel<<<batch.count, kSettleThreads, 0, batch.stream>>>(batch, seam_peak_kernel(), parts, last_try, findings);
  subpix::cuda::check_launch("refining seams");
}

}  // namespace subpix::stitch::cuda
