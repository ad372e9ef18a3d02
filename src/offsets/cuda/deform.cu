#include <algorithm>

#include "core/cuda/block_team.cuh"
#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {
namespace {

constexpr int kDeformThreads = 256;

/// A block takes windows in turn, so that its scratch stays in cache.
__global__ void __launch_bounds__(kDeformThreads)
    deform_kernel(const __grid_constant__ DeformKernel table, Size size, const WindowBatch batch,
                  const Planes reference, const Planes stack, float* scratch, Index scratch_floats) {
  // Neighbouring threads want different phases, which constant memory would serve one by one.
  __shared__ DeformKernel kernel;
  const BlockTeam team;
  team.each(DeformKernel::kPhases, DeformKernel::kTaps,
            [&](int phase, int tap) { kernel.weight[phase][tap] = table.weight[phase][tap]; });
  for (int k = blockIdx.x; k < batch.count(); k += gridDim.x) {
    const Rect area{batch.windows[k].row, batch.windows[k].col, size.rows, size.cols};
    const Planes out{{stack.coarse.at(k * size.rows, 0), stack.coarse.pitch, area},
                     {stack.fine.at(2 * k * size.rows, 0), stack.fine.pitch, doubled(area)}};
    deform_window(team, kernel, batch.gradients[k], reference, out, scratch + blockIdx.x * scratch_floats);
  }
}

}  // namespace

Planes Deformer::run(const DeformKernel& kernel, const Batch& batch, const WindowBatch& windows,
                     const Planes& reference, cudaStream_t stream) {
  const Size size = batch.setup.window;
  const Rect area{0, 0, windows.count() * size.rows, size.cols};
  float* memory = planes_.reserve(5 * area.area());
  const Planes stack{{memory + 4 * area.area(), area.cols, area}, {memory, 2 * area.cols, doubled(area)}};
  Index floats = 0;
  for (const Gradient& gradient : batch.gradients)
    floats = std::max(floats, Deformation(gradient).scratch(doubled(whole(size)).size()));
  const int blocks = blocks_with_scratch(windows.count(), floats);
  deform_kernel<<<blocks, kDeformThreads, 0, stream>>>(kernel, size, windows, reference, stack,
                                                       scratch_.reserve(blocks * floats), floats);
  check_launch("deforming");
  return stack;
}

}  // namespace subpix::offsets::cuda
