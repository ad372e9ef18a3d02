#include "core/cuda/crew.cuh"
#include "core/cuda/probe.h"
#include "offsets/cuda/shortlist.cuh"

namespace subpix::offsets::cuda {
namespace {

constexpr int kThreads = 256;

struct WantsShape {
  Setup setup;
  WindowBatch batch;
  const Search* searches;
  Evidence* evidence;

  __device__ bool operator()(int k) const {
    evidence[k].gradient = batch.gradients != nullptr ? batch.gradients[k] : Gradient{};
    return wants_shape(setup, searches[k], evidence[k]);
  }
};

/// A block takes windows in turn, and a warp their parts.
__global__ void __launch_bounds__(kThreads, 2)
    shape_kernel(const __grid_constant__ WantsShape in, const __grid_constant__ ShapeKernel table,
                 const Planes reference, const Planes secondary, const Shortlist list) {
  if (blockIdx.x >= *list.count) return;
  // Neighbouring threads may want different phases, which constant memory would serve one by one.
  __shared__ ShapeKernel kernel;
  __shared__ ShapeWorkspace workspace;
  const subpix::cuda::Crew crew;
  crew.each(ShapeKernel::kPhases + 1, ShapeKernel::kPitch, [&](int phase, int tap) {
    kernel.value[phase][tap] = table.value[phase][tap];
    kernel.slope[phase][tap] = table.slope[phase][tap];
  });
  const ShapeInputs<TapByTap> inputs{kernel, reference, secondary};
  for (int i = blockIdx.x; i < *list.count; i += gridDim.x) {
    const int k = list.windows[i];
    refine_shape(crew, in.setup, in.batch.windows[k], in.searches[k], inputs, workspace, in.evidence[k]);
  }
}

const subpix::cuda::EarlyKernel kEarly(shape_kernel);

}  // namespace

void refine_shapes(const Setup& setup, const ShapeKernel& kernel, const WindowBatch& batch,
                   const Search* searches, const Planes& reference, const Planes& secondary,
                   const Shortlist& shortlist, Evidence* evidence, cudaStream_t stream) {
  const WantsShape in{setup, batch, searches, evidence};
  make_shortlist(batch.count(), in, shortlist, stream);
  shape_kernel<<<lesser(batch.count(), kShortlistBlocks), kThreads, 0, stream>>>(in, kernel, reference,
                                                                                 secondary, shortlist);
  subpix::cuda::check_launch("fitting shapes");
}

}  // namespace subpix::offsets::cuda
