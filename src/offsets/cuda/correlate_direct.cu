#include "offsets/cuda/direct_kernel.cuh"

namespace subpix::offsets::cuda {
namespace {

struct ScaledPixels {
  Levelled pixels;
  float scale;

  __device__ __half convert(float sample) const {
    return __float2half(sample == sample ? scale * sample : 0);
  }
  __device__ float unscale() const { return 1 / scale; }
};

struct CellTasks {
  CellBatch batch;

  __device__ bool wanted(int k) const { return searchable(batch, k); }
  __device__ ScaledPixels pattern(int k) const {
    return {pattern_of(batch, k), scale_for(sqrtf(batch.store.levels[k].pattern_squares))};
  }
  __device__ ScaledPixels chip(int k) const {
    return {chip_of(batch, k), scale_for(batch.store.levels[k].chip_reach)};
  }
  __device__ float* out(int k) const { return batch.store.cross(k); }
};

const EarlyKernel kEarlyDirect(direct_kernel<kWideTile, 2 * kDirectColumns, CellTasks>);

}  // namespace

int direct_lag_cols(int lag_cols) {
  return (lag_cols > kNarrowTile * kBlock ? kWideTile : kNarrowTile) * kBlock;
}

void correlate_direct(const CellBatch& batch, cudaStream_t stream) {
  const bool narrow = batch.largest_chip.cols - batch.lag_cols() < kDirectColumns;
  const auto launch =
      narrow ? launch_direct<kDirectColumns, CellTasks> : launch_direct<2 * kDirectColumns, CellTasks>;
  launch({batch}, batch.count(), batch.lag_rows(), batch.lag_cols(), stream);
  check_launch("correlating");
}

}  // namespace subpix::offsets::cuda
