#include "core/rect.h"
#include "lapped/cuda/kernels.h"

// Each needs those above it.
// clang-format off
#include "lapped/cuda/lanes.cuh"
#include "lapped/transform-inl.h"
#include "lapped/view-inl.h"
#include "lapped/ops-inl.h"
#include "lapped/rig-inl.h"
#include "lapped/fuse-inl.h"
// clang-format on

namespace subpix::lapped::cuda {
namespace {

template <class Own>
__global__ void __launch_bounds__(kTeams* kTileSide) op_kernel(const __grid_constant__ Own op, Index items) {
  const Index item = Index{blockIdx.x} * kTeams + threadIdx.x / kTileSide;
  if (item < items) process(op, item);
}

}  // namespace

void launch(const Op& op, Index items, cudaStream_t stream) {
  if (items == 0) return;
  std::visit(
      [&](const auto& own) {
        op_kernel<<<ceil_div(items, kTeams), kTeams * kTileSide, 0, stream>>>(own, items);
      },
      op);
  subpix::cuda::check_launch("processing tiles");
}

}  // namespace subpix::lapped::cuda
