#include "offsets/cuda/shape_sums.cuh"
#include "offsets/refine/one_side.h"

namespace subpix::offsets::cuda {
namespace {

/// A block takes windows in turn, so that its scratch stays in cache.
__global__ void __launch_bounds__(kMostShapeThreads)
    one_side_kernel(const __grid_constant__ Setup setup, const __grid_constant__ ShapeKernel kernel,
                    const Planes reference, const Planes secondary, const SideStart* starts, int count,
                    float* scratch, Outcome* out) {
  __shared__ SideWorkspace workspace;
  const ShapeInputs<SumPartsByWarp> inputs{kernel, reference, secondary};
  scratch += blockIdx.x * one_side_floats(setup.window);
  for (int k = blockIdx.x; k < count; k += gridDim.x)
    fit_one_side(BlockTeam{}, setup, starts[k], inputs, scratch, workspace, out[k]);
}

}  // namespace

void fit_one_sides(const Setup& setup, const ShapeKernel& kernel, const Planes& reference,
                   const Planes& secondary, const SideStart* starts, int count, DeviceBuffer<float>& scratch,
                   Outcome* out, cudaStream_t stream) {
  const Index floats = one_side_floats(setup.window);
  const int blocks = blocks_with_scratch(count, floats);
  one_side_kernel<<<blocks, shape_threads(blocks, setup), 0, stream>>>(
      setup, kernel, reference, secondary, starts, count, scratch.reserve(blocks * floats), out);
  check_launch("fitting the sides of steps");
}

}  // namespace subpix::offsets::cuda
