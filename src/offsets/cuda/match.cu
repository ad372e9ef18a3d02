#include <bit>

#include "core/cuda/probe.h"
#include "offsets/cuda/gather_parts.cuh"
#include "offsets/cuda/kernels.h"
#include "offsets/refine/match.h"

namespace subpix::offsets::cuda {
namespace {

using subpix::cuda::kWarp;

// This is as many workspaces as Hopper's shared memory holds. Older GPUs hold fewer, and so have registers to
// spare.
#if __CUDA_ARCH__ >= 900
constexpr int kWorkspaces = 16;
#else
constexpr int kWorkspaces = 8;
#endif

/// A warp takes a window; more threads would only wait while one fits the peak.
__global__ void __launch_bounds__(kWarp, kWorkspaces)
    weigh_kernel(const __grid_constant__ Setup setup, const __grid_constant__ Round round, Pending* later,
                 int* later_count, Evidence* out) {
  __shared__ Workspace workspace;
  if (!round.wanted(blockIdx.x)) return;
  gather_parts(round, blockIdx.x, round.request(setup, blockIdx.x), workspace);
  Pending own = round.at(blockIdx.x);
  const bool goes_on = weigh_sums(subpix::cuda::BlockTeam{}, setup, round.windows[own.window],
                                  round.searches[own.window], own.next, workspace, out[own.window]);
  if (goes_on && threadIdx.x == 0) later[atomicAdd(later_count, 1)] = own;
}

/// A thread takes a window. Within the kernel above, this would keep a whole block waiting on one thread.
__global__ void conclude_kernel(const __grid_constant__ Setup setup, const WindowBatch batch,
                                const Search* searches, const Evidence* evidence, const Evidence* coherent,
                                Outcome* out) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= batch.count()) return;
  out[k] = conclude(setup, batch.windows[k], searches[k], evidence[k],
                    setup.with.coherent ? coherent + k : nullptr);
}

const subpix::cuda::EarlyKernel kEarlyWeigh(weigh_kernel);

}  // namespace

void refine_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                    const Plane<float>& reference, const Plane<float>& secondary, float* scratch,
                    Evidence* out, cudaStream_t stream) {
  const auto table_bits = [](int windows) {
    return static_cast<int>(std::bit_width(3U * windows * kParts / 2));
  };
  const int count = batch.count();
  // Each part takes two numbers, and up to three places in the table. The rest fits in one more number for
  // each part.
  static_assert(2 * sizeof(Pending) + 2 * sizeof(int) <= kParts * sizeof(int));
  auto* sums = reinterpret_cast<SharedSums*>(scratch);
  auto* lists = reinterpret_cast<Pending*>(sums + count * kParts);
  auto* owners = reinterpret_cast<int*>(lists + 2 * count);
  int* distinct = owners + count * kParts;
  int* counts = distinct + count * kParts;
  int* table = counts + 2;
  Round round{batch.windows, searches, nullptr, count, reference, secondary, owners, sums};
  while (round.count > 0) {
    const int bits = table_bits(round.count);
    subpix::cuda::check(cudaMemsetAsync(counts, 0, (2 + (1 << bits)) * sizeof(int), stream), "refining");
    sum_parts(setup, round, {table, bits, distinct, counts}, stream);
    Pending* later = round.pending == lists ? lists + count : lists;
    weigh_kernel<<<round.count, kWarp, 0, stream>>>(setup, round, later, counts + 1, out);
    subpix::cuda::check_launch("refining");
    round.pending = later;
    subpix::cuda::download(counts + 1, 1, &round.count, stream);
  }
}

void conclude_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                      const Evidence* evidence, const Evidence* coherent, Outcome* out, cudaStream_t stream) {
  constexpr int kThreads = 64;
  conclude_kernel<<<ceil_div(batch.count(), kThreads), kThreads, 0, stream>>>(setup, batch, searches,
                                                                              evidence, coherent, out);
  subpix::cuda::check_launch("concluding");
}

}  // namespace subpix::offsets::cuda
