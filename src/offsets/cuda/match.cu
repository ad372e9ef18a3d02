#include <bit>

#include "core/cuda/block_team.cuh"
#include "offsets/cuda/kernels.h"
#include "offsets/refine/match.h"

namespace subpix::offsets::cuda {
namespace {

using dsp::kPatchSide;

constexpr int kLineLanes = kWarp / kPartsPerSide;

/// Copies each part's sums, moved from its own levels to the request's.
__device__ __forceinline__ void move_levels(const Round& round, int entry, const FineRequest& request,
                                            Workspace& w) {
  const int lane = threadIdx.x;
  const int owner = round.owners[entry * kParts + lane % kParts];
  const SharedSums& own = round.sums[owner];
  const auto own_samples = static_cast<float>(whole_part(fine_part(request.window, lane % kParts)).area());
  const float own_sum = own.pattern[0];
  const float own_pattern_gap = own.pattern_level - request.pattern_level;
  const float own_chip_gap = own.chip_level - request.chip_level;
  if (lane < kParts) {
    const float sum = own_sum + own_samples * own_pattern_gap;
    w.parts[lane].pattern[0] = sum;
    w.parts[lane].pattern[1] = own.pattern[1] + own_pattern_gap * (own_sum + sum);
  }
#pragma unroll
  for (int first = 0; first < kParts * dsp::kPatchArea; first += kWarp) {
    const int index = min(first + lane, kParts * dsp::kPatchArea - 1);
    const int part = index / dsp::kPatchArea;
    const int lag = index % dsp::kPatchArea;
    const auto of_part = [&](auto value) { return __shfl_sync(kAllLanes, value, part); };
    const SharedSums& from = round.sums[of_part(owner)];
    const float chip_gap = of_part(own_chip_gap);
    const float before = __ldg(from.sums + lag);
    const float after = before + of_part(own_samples) * chip_gap;
    const float cross =
        __ldg(from.cross + lag) + chip_gap * of_part(own_sum) + of_part(own_pattern_gap) * after;
    const float squares = __ldg(from.squares + lag) + chip_gap * (before + after);
    if (first + lane != index) continue;
    w.parts[part].cross[lag] = cross;
    w.parts[part].sums[lag] = after;
    w.parts[part].squares[lag] = squares;
  }
}

/// Adds `sign` times the terms of one row or one column, at the seven lags along it and one lag `aside`.
__device__ __forceinline__ void add_line(const Round& round, const FineRequest& request, const Rect& line,
                                         int aside, float sign, PartSums& out) {
  constexpr int kRun = 16;  // The loads of this many samples wait together.
  constexpr int kCarried = kPatchSide - 1;
  const bool upright = line.rows > 1;
  const int count = line.area();
  const int pattern_step = upright ? round.reference.pitch : 1;
  const int chip_step = upright ? round.secondary.pitch : 1;
  const Rect area = request.chip(line);
  const float* patterns = round.reference.at(line.row, line.col);
  const float* chips = round.secondary.at(area.row + (upright ? 0 : aside), area.col + (upright ? aside : 0));
  const auto chip_at = [&](int k) { return __ldg(chips + k * chip_step) - request.chip_level; };

  float chip[kCarried + kRun];
  float head[kCarried];
  float tail[kCarried];
#pragma unroll
  for (int k = 0; k < kCarried; ++k) {
    head[k] = chip[k] = chip_at(k);
    tail[k] = chip_at(count + k);
  }
  float cross[kPatchSide]{};
  float sum = 0;
  float square = 0;
  float pattern_sum = 0;
  float pattern_square = 0;
#pragma unroll 1
  for (int first = 0; first < count; first += kRun) {
    float pattern[kRun];
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      const int at = min(first + k, count - 1);
      pattern[k] = __ldg(patterns + at * pattern_step) - request.pattern_level;
      chip[kCarried + k] = chip_at(at + kCarried);
    }
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      const float sample = first + k < count ? pattern[k] : 0;
      const float under = first + k < count ? chip[k] : 0;
      pattern_sum += sample;
      pattern_square += sample * sample;
      sum += under;
      square += under * under;
#pragma unroll
      for (int along = 0; along < kPatchSide; ++along) cross[along] += sample * chip[k + along];
    }
#pragma unroll
    for (int k = 0; k < kCarried; ++k) chip[k] = chip[kRun + k];
  }

#pragma unroll
  for (int along = 0; along < kPatchSide; ++along) {
    const int lag = upright ? along * kPatchSide + aside : aside * kPatchSide + along;
    out.cross[lag] += sign * cross[along];
    out.sums[lag] += sign * sum;
    out.squares[lag] += sign * square;
    if (along == kCarried) break;
    sum += tail[along] - head[along];
    square += (tail[along] - head[along]) * (tail[along] + head[along]);
  }
  if (aside != 0) return;
  out.pattern[0] += sign * pattern_sum;
  out.pattern[1] += sign * pattern_square;
}

/// Sums a part row by row, at one lag down. It is slow, and only for parts beside gaps or huge samples.
__device__ __noinline__ void sum_afresh(const Round& round, const FineRequest request, const Rect part,
                                        int down, PartSums& out) {
  for (int lag = down * kPatchSide; lag < (down + 1) * kPatchSide; ++lag)
    out.cross[lag] = out.sums[lag] = out.squares[lag] = 0;
  if (down == 0) out.pattern[0] = out.pattern[1] = 0;
  for (Index row = part.row; row < part.end_row(); ++row)
    add_line(round, request, {row, part.col, 1, part.cols}, down, 1, out);
}

/// Fills `w.parts` for the round's window `entry`, from the shared sums of whole parts. A warp does it.
__device__ __forceinline__ void gather_parts(const Round& round, int entry, const FineRequest& request,
                                             Workspace& w) {
  move_levels(round, entry, request, w);

  // The last row of parts gives up a row of samples, and then the last column a column.
  const int aside = threadIdx.x % kLineLanes;
  const int team = threadIdx.x / kLineLanes;
  const auto edge_part = [&](int side) {
    return side == 0 ? kParts - kPartsPerSide + team : (team + 1) * kPartsPerSide - 1;
  };
  const auto squares = [&](int side) {
    const PartSums& sums = w.parts[edge_part(side)];
    float2 all{sums.pattern[1], 0};
    for (int k = 0; k < kPatchSide; ++k) all.y += sums.squares[min(aside, kPatchSide - 1) * kPatchSide + k];
    return all;
  };
  __syncwarp();
  const float2 with_row = squares(0);
  const float2 with_column = squares(1);
#pragma unroll 1
  for (int side = 0; side < 2; ++side) {
    __syncwarp();
    const Rect part = fine_part(request.window, edge_part(side));
    const Rect line = side == 0 ? Rect{part.end_row(), part.col, 1, whole_part(part).cols}
                                : Rect{part.row, part.end_col(), part.rows, 1};
    if (aside < kPatchSide) add_line(round, request, line, aside, -1, w.parts[edge_part(side)]);
  }

#pragma unroll 1
  for (int side = 0; side < 2; ++side) {
    __syncwarp();
    const float2 before = side == 0 ? with_row : with_column;
    const float2 left = squares(side);
    __syncwarp();
    const unsigned spoilt = __ballot_sync(
        kAllLanes, !survives_subtraction(left.x, before.x) || !survives_subtraction(left.y, before.y));
    if ((spoilt >> team * kLineLanes & ((1U << kLineLanes) - 1)) != 0 && aside < kPatchSide)
      sum_afresh(round, request, fine_part(request.window, edge_part(side)), aside, w.parts[edge_part(side)]);
  }
}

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
  const bool goes_on = weigh_sums(BlockTeam{}, setup, round.windows[own.window], round.searches[own.window],
                                  own.next, workspace, out[own.window]);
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

const EarlyKernel kEarlyWeigh(weigh_kernel);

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
    check(cudaMemsetAsync(counts, 0, (2 + (1 << bits)) * sizeof(int), stream), "refining");
    sum_parts(setup, round, {table, bits, distinct, counts}, stream);
    Pending* later = round.pending == lists ? lists + count : lists;
    weigh_kernel<<<round.count, kWarp, 0, stream>>>(setup, round, later, counts + 1, out);
    check_launch("refining");
    round.pending = later;
    download(counts + 1, 1, &round.count, stream);
  }
}

void conclude_windows(const Setup& setup, const WindowBatch& batch, const Search* searches,
                      const Evidence* evidence, const Evidence* coherent, Outcome* out, cudaStream_t stream) {
  constexpr int kThreads = 64;
  conclude_kernel<<<ceil_div(batch.count(), kThreads), kThreads, 0, stream>>>(setup, batch, searches,
                                                                              evidence, coherent, out);
  check_launch("concluding");
}

}  // namespace subpix::offsets::cuda
