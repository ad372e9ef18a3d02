#include <algorithm>

#include "core/cuda/block_team.cuh"
#include "offsets/cuda/pixels.cuh"

namespace subpix::offsets::cuda {
namespace {

constexpr int kMaxSearchThreads = 256;

/// Fills the surface with zero-mean normalised correlations, four lags to a thread; 0 where the chip is flat.
__device__ void join_surface(const WindowCells& cells, const CellLevels& window, int lags, float* surface) {
  const float per_pixel = 1 / window.pixels;
  const float pattern_scale = rsqrtf(window.pattern_squares);
  const auto correlation = [&](const LagSums& all) {
    const float spread = all.squares - all.sum * (all.sum * per_pixel);
    return spread > kFlatShare * fabsf(all.squares) ? all.cross * pattern_scale * rsqrtf(spread) : 0;
  };
  BlockTeam{}.each((lags + 3) / 4, [&](int quad) {
    const auto load = [&](const float* from) { return __ldg(reinterpret_cast<const float4*>(from) + quad); };
    LagSums all[4];
    cells.each([&](int index) {
      const CellLevels cell = cells.store.levels[index];
      const float4 cross = load(cells.store.cross(index));
      const float4 sums = load(cells.store.sums(index));
      const float4 squares = load(cells.store.squares(index));
      all[0].add({cross.x, sums.x, squares.x}, cell, window);
      all[1].add({cross.y, sums.y, squares.y}, cell, window);
      all[2].add({cross.z, sums.z, squares.z}, cell, window);
      all[3].add({cross.w, sums.w, squares.w}, cell, window);
    });
    reinterpret_cast<float4*>(surface)[quad] = {correlation(all[0]), correlation(all[1]), correlation(all[2]),
                                                correlation(all[3])};
  });
}

/// A block takes a window. Unless it has gaps or is `in_place`, its surface lies in shared memory.
__global__ void __launch_bounds__(kMaxSearchThreads)
    search_kernel(const __grid_constant__ Setup setup, const WindowBatch batch, const CellStore store,
                  const SearchMemory memory, bool in_place, int phase, Search* out) {
  const BlockTeam team;
  const WindowCells cells = setup.strategy.cells_of(store, blockIdx.x / batch.cols, blockIdx.x % batch.cols);
  const Window window = batch.windows[blockIdx.x];
  Search search = failed_search(window.status);
  if (window.status == Status::measured) {
    const CellLevels levels = join(cells);
    float* surface = memory.surfaces + blockIdx.x * store.surface_floats;
    if (has_gaps(levels)) {
      search = read_weighted_surface(team, setup, window, surface, memory.coverages[blockIdx.x]);
    } else if (levels.pattern_squares == 0) {
      search = failed_search(Status::no_texture);
    } else {
      extern __shared__ float4 shared_surface[];
      if (!in_place) surface = &shared_surface->x;
      join_surface(cells, levels, setup.lags().area(), surface);
      search = read_whole_surface(team, setup, window, surface, cells, levels);
    }
  }
  if (threadIdx.x != 0) return;
  out[blockIdx.x] =
      phase == kWholeLags ? search : add_phase(setup, phase == 0 ? search : out[blockIdx.x], search, phase);
}

struct TakePhase {
  Planes planes;
  HalfLag phase;
  float* out;

  __device__ void operator()(int y, int x) const {
    const Rect& area = planes.coarse.area;
    out[y * area.cols + x] = at_phase(planes, area.row + y, area.col + x, phase.down, phase.across);
  }
};

const EarlyKernel kEarlySearch(search_kernel);

}  // namespace

Plane<float> take_phase(const Planes& planes, int index, DeviceBuffer<float>& memory, cudaStream_t stream) {
  const Rect& area = planes.coarse.area;
  each_pixel(area.size(), TakePhase{planes, half_phase(index), memory.reserve(area.area())}, stream);
  check_launch("searching");
  return {memory.data(), area.cols, area};
}

void search_windows(const Setup& setup, const WindowBatch& batch, const CellStore& store,
                    const SearchMemory& memory, int phase, Search* out, cudaStream_t stream) {
  // Every warp repeats the window's own arithmetic, so each thread should have a good many lags.
  constexpr Index kLagsPerThread = 32;
  const Index threads = round_up(ceil_div(setup.lags().area(), kLagsPerThread), kWarp);
  // A surface in shared memory is quicker to read again, but a larger one would leave room for too few
  // blocks.
  constexpr Index kMostShared = 20 << 10;  // The limit is in bytes.
  const Index bytes = store.surface_floats * sizeof(float);
  const bool fits = bytes <= kMostShared;
  search_kernel<<<batch.count(), std::min<Index>(threads, kMaxSearchThreads), fits ? bytes : 0, stream>>>(
      setup, batch, store, memory, !fits, phase, out);
  check_launch("searching");
}

}  // namespace subpix::offsets::cuda
