#include "offsets/cuda/shape_sums.cuh"
#include "offsets/cuda/shortlist.cuh"

namespace subpix::offsets::cuda {
namespace {

struct WantsShape {
  Setup setup;
  WindowBatch batch;
  const Search* searches;
  Evidence* evidence;

  __device__ bool operator()(int k) const {
    evidence[k].gradient = batch.gradients != nullptr ? batch.gradients[k] : Gradient{};
    return wants_shape(setup, batch.windows[k], searches[k], evidence[k]);
  }
};

/// A block takes a window.
__global__ void __launch_bounds__(kMostShapeThreads)
    shape_kernel(const __grid_constant__ WantsShape in, const __grid_constant__ ShapeKernel kernel,
                 const Planes reference, const Planes secondary, const Shortlist list) {
  __shared__ FitWorkspace workspace;
  const BlockTeam team;
  const ShapeInputs<SumPartsByWarp> inputs{kernel, reference, secondary};
  const int k = list.windows[blockIdx.x];
  refine_shape(team, in.setup, in.batch.windows[k], in.searches[k], inputs, workspace, in.evidence[k]);
}

const EarlyKernel kEarlyShape(shape_kernel);

}  // namespace

void refine_shapes(const Setup& setup, const ShapeKernel& kernel, const WindowBatch& batch,
                   const Search* searches, const Planes& reference, const Planes& secondary,
                   const Shortlist& shortlist, Evidence* evidence, cudaStream_t stream) {
  const WantsShape in{setup, batch, searches, evidence};
  const int count = make_shortlist(batch.count(), in, shortlist, stream);
  if (count == 0) return;
  shape_kernel<<<count, shape_threads(count, setup), 0, stream>>>(in, kernel, reference, secondary,
                                                                  shortlist);
  check_launch("fitting shapes");
}

}  // namespace subpix::offsets::cuda
