#include "core/cuda/crew.cuh"
#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {
namespace {

constexpr int kThreads = 128;

/// A block takes a window.
__global__ void __launch_bounds__(kThreads)
    search_kernel(const __grid_constant__ Setup setup, const WindowBatch batch, const CellStore store,
                  float* surfaces, Search* out) {
  const subpix::cuda::Crew crew;
  const WindowCells cells = setup.strategy.cells_of(store, blockIdx.x / batch.cols, blockIdx.x % batch.cols);
  Search search = failed_search(batch.windows[blockIdx.x].status);
  if (search.status == Status::measured) {
    const CellLevels levels = join(cells);
    search.status = screen(levels);
    if (search.status == Status::measured) {
      float* surface = surfaces + blockIdx.x * store.surface_floats;
      crew.each(setup.lags().area(),
                [&](int lag) { surface[lag] = correlation(join(cells, levels, lag), levels); });
      search = read_surface(crew, setup, surface, cells, levels);
    }
  }
  if (threadIdx.x == 0) out[blockIdx.x] = search;
}

}  // namespace

void search_windows(const Setup& setup, const WindowBatch& batch, const CellStore& store, float* surfaces,
                    Search* out, cudaStream_t stream) {
  search_kernel<<<batch.count(), kThreads, 0, stream>>>(setup, batch, store, surfaces, out);
  subpix::cuda::check_launch("searching");
}

}  // namespace subpix::offsets::cuda
