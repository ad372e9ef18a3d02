#include <algorithm>

#include "core/cuda/block_team.cuh"
#include "dsp/fft.h"
#include "offsets/cuda/cell_view.cuh"

namespace subpix::offsets::cuda {
namespace {

constexpr int kFftThreads = 256;
constexpr int kBandRows = 32;  // One thread block copies this many rows.

/// Block (cell, band, 0 or 1) copies a band of the cell's chip or pattern; the patterns follow all the chips.
__global__ void __launch_bounds__(kFftThreads)
    gather_kernel(const CellBatch batch, int first, int rows, int cols, float* samples) {
  const int index = first + blockIdx.x;
  const int top = blockIdx.y * kBandRows;
  const int count = min(kBandRows, rows - top);
  float* out = samples + ((Index{blockIdx.z} * gridDim.x + blockIdx.x) * rows + top) * cols;
  if (index >= batch.count() || !searchable(batch, index)) {
    BlockTeam{}.spread(count, cols, [&](int y, int x) { out[y * cols + x] = 0; });
    return;
  }
  const Levelled from = blockIdx.z == 0 ? chip_of(batch, index) : pattern_of(batch, index);
  BlockTeam{}.spread(count, cols, [&](int y, int x) { out[y * cols + x] = from.padded(top + y, x); });
}

__global__ void multiply_kernel(float2* chips, int count, float scale) {
  const int i = blockIdx.x * kFftThreads + threadIdx.x;
  if (i >= count) return;
  const float2 chip = chips[i];
  const float2 pattern{chips[count + i].x * scale, chips[count + i].y * scale};
  chips[i] = {chip.x * pattern.x + chip.y * pattern.y, chip.y * pattern.x - chip.x * pattern.y};
}

__global__ void __launch_bounds__(kFftThreads)
    crop_kernel(const CellBatch batch, int first, int rows, int cols, const float* samples) {
  const int top = blockIdx.y * kBandRows;
  const float* from = samples + (Index{blockIdx.x} * rows + top) * cols;
  float* out = batch.store.cross(first + blockIdx.x) + top * batch.lag_cols();
  BlockTeam{}.spread(min(kBandRows, batch.lag_rows() - top), batch.lag_cols(),
                     [&](int y, int x) { out[y * batch.lag_cols() + x] = from[y * cols + x]; });
}

}  // namespace

void FftCorrelator::correlate(const CellBatch& batch, cudaStream_t stream) {
  // This many samples are transformed together: enough to fill the GPU, few enough to stay mostly in its
  // cache.
  constexpr Index kGroupSamples = Index{2} << 20;

  // cuFFT halves the work of a real transform only at even lengths.
  const Size padded{dsp::smooth_length(batch.largest_chip.rows),
                    2 * dsp::smooth_length(ceil_div(batch.largest_chip.cols, 2))};
  if (padded != padded_) {
    using Direction = dsp::cuda::RealFft::Direction;
    padded_ = {};
    group_ = std::max<Index>(kGroupSamples / padded.area(), 1);
    forward_.emplace(Direction::forward, padded, 2 * group_, stream);
    inverse_.emplace(Direction::inverse, padded, group_, stream);
    padded_ = padded;
  }
  const int bins = group_ * padded.rows * (padded.cols / 2 + 1);
  float* samples = samples_.reserve(2 * group_ * padded.area());
  float2* spectra = spectra_.reserve(2 * Index{bins});
  for (int first = 0; first < batch.count(); first += group_) {
    gather_kernel<<<dim3(group_, ceil_div(padded.rows, kBandRows), 2), kFftThreads, 0, stream>>>(
        batch, first, padded.rows, padded.cols, samples);
    forward_->run(samples, spectra);
    multiply_kernel<<<ceil_div(bins, kFftThreads), kFftThreads, 0, stream>>>(spectra, bins,
                                                                             1.0F / padded.area());
    inverse_->run(samples, spectra);
    const dim3 blocks(std::min<Index>(group_, batch.count() - first), ceil_div(batch.lag_rows(), kBandRows));
    crop_kernel<<<blocks, kFftThreads, 0, stream>>>(batch, first, padded.rows, padded.cols, samples);
  }
  check_launch("correlating");
}

}  // namespace subpix::offsets::cuda
