#include <bit>

#include "core/rect.h"
#include "disparity/ops.h"
#include "lapped/cuda/kernels.h"

// Each of these headers needs those above it.
// clang-format off
#include "lapped/cuda/lanes.cuh"
#include "lapped/transform-inl.h"
#include "lapped/view-inl.h"
#include "lapped/ops-inl.h"
#include "lapped/demosaic-inl.h"
#include "disparity/matching-inl.h"
#include "disparity/fusion-inl.h"
// clang-format on

namespace subpix::lapped::cuda {
namespace {

template <class Own>
__global__ void __launch_bounds__(kTeams* kTileSide) op_kernel(const __grid_constant__ Own op, Index items) {
  const Index item = Index{blockIdx.x} * kTeams + threadIdx.x / kTileSide;
  if (item < items) process(op, item);
}

/// A block takes `tiles` tiles, and its teams share their shots and then their groups. The two teams of a
/// warp take neighbouring tiles, which mostly read the same kernels. More than four blocks would spill
/// registers.
__global__ void __launch_bounds__(kTeams* kTileSide, 4)
    correlate_kernel(const __grid_constant__ Correlate op, int tiles, Index items) {
  extern __shared__ TileSpectrum held[];
  const int team = threadIdx.x / kTileSide;
  const Index tile = Index{blockIdx.x} * tiles + team % tiles;
  const int count = op.shots * op.colours;
  // A row apart, the two teams' spectra fall in different banks.
  auto* own = reinterpret_cast<TileSpectrum*>(held[team % tiles * count].real[team % tiles]);
  TileSpectrum* spectra = op.spilled != nullptr ? op.spilled + tile * count : own;
  for (int shot = team / tiles; shot < op.shots && tile < items; shot += kTeams / tiles)
    transform_shot(op, tile, shot, spectra);
  __syncthreads();
  for (int group = team / tiles; group < op.groups && tile < items; group += kTeams / tiles)
    correlate_group(op, tile, group, spectra);
}

template <class Own>
void start(const Own& op, Index items, cudaStream_t stream) {
  op_kernel<<<ceil_div(items, kTeams), kTeams * kTileSide, 0, stream>>>(op, items);
}

void start(const Correlate& op, Index items, cudaStream_t stream) {
  const int tiles = std::bit_floor<unsigned>(greater(kTeams / op.shots, 1));
  const Index bytes =
      op.spilled != nullptr
          ? 0
          : tiles * (op.shots * op.colours * sizeof(TileSpectrum) + kTileSide * sizeof(float));
  correlate_kernel<<<ceil_div(items, tiles), kTeams * kTileSide, bytes, stream>>>(op, tiles, items);
}

void start(const disparity::ArrayOp* op, Index items, cudaStream_t stream) {
  std::visit([&](const auto& own) { start(own, items, stream); }, op->which);
}

}  // namespace

void launch(const Op& op, Index items, cudaStream_t stream) {
  if (items == 0) return;
  std::visit([&](const auto& own) { start(own, items, stream); }, op);
  subpix::cuda::check_launch("processing tiles");
}

}  // namespace subpix::lapped::cuda
