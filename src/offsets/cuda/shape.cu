#include "core/cuda/block_team.cuh"
#include "offsets/cuda/shortlist.cuh"

namespace subpix::offsets::cuda {
namespace {

constexpr int kShapeThreads = 256;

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

/// A warp takes a part.
struct SumPartsByWarp {
  template <class Terms, std::size_t kSums>
  __device__ __forceinline__ void operator()(const ShapedWindow& window, Terms terms,
                                             std::array<float, kSums>* out) const {
    __syncthreads();
    for (int k = threadIdx.x / kWarp; k < kParts; k += kShapeThreads / kWarp) {
      const Rect part = window.lattice.part(k);
      const int cols = part.cols;
      float sums[kSums]{};
      for (int i = threadIdx.x % kWarp; i < static_cast<int>(part.area()); i += kWarp) {
        const std::array<float, kSums> own =
            terms(window.at(static_cast<int>(part.row) + i / cols, static_cast<int>(part.col) + i % cols));
#pragma unroll
        for (int n = 0; n < kSums; ++n) sums[n] += own[n];
      }
#pragma unroll
      for (int n = 0; n < kSums; ++n) {
        const float sum = warp_sum(sums[n]);
        if (threadIdx.x % kWarp == 0) out[k][n] = sum;
      }
    }
    __syncthreads();
  }
};

/// A block takes windows in turn.
__global__ void __launch_bounds__(kShapeThreads, 2)
    shape_kernel(const __grid_constant__ WantsShape in, const __grid_constant__ ShapeKernel kernel,
                 const Planes reference, const Planes secondary, const Shortlist list) {
  __shared__ ShapeWorkspace workspace;
  const BlockTeam team;
  const ShapeInputs<SumPartsByWarp> inputs{kernel, reference, secondary};
  for (int i = blockIdx.x; i < *list.count; i += gridDim.x) {
    const int k = list.windows[i];
    refine_shape(team, in.setup, in.batch.windows[k], in.searches[k], inputs, workspace, in.evidence[k]);
  }
}

const EarlyKernel kEarlyShape(shape_kernel);

}  // namespace

void refine_shapes(const Setup& setup, const ShapeKernel& kernel, const WindowBatch& batch,
                   const Search* searches, const Planes& reference, const Planes& secondary,
                   const Shortlist& shortlist, Evidence* evidence, cudaStream_t stream) {
  const WantsShape in{setup, batch, searches, evidence};
  make_shortlist(batch.count(), in, shortlist, stream);
  shape_kernel<<<lesser(batch.count(), kResidentBlocks), kShapeThreads, 0, stream>>>(in, kernel, reference,
                                                                                     secondary, shortlist);
  check_launch("fitting shapes");
}

}  // namespace subpix::offsets::cuda
