// Sums each distinct part of a round.
//
// Eight lanes take a part. A lane walks down four columns of the pattern with all 49 sums and the seven rows
// of the chip that they need in registers, so 196 multiply-adds cost 8 loads.
#include "core/cuda/block_team.cuh"
#include "offsets/cuda/parts.h"

namespace subpix::offsets::cuda {
namespace {

using dsp::kPatchSide;

constexpr int kSumThreads = 64;
constexpr int kPartLanes = 8;

constexpr int kColumns = 4;
constexpr int kChipColumns = kColumns + kPatchSide - 1;
constexpr int kRowsAhead = 4;  // One row of work covers the wait for the cache, but not for memory.

/// A row of the chip as it was loaded. Loading and using are apart, so that other work can fill the wait.
struct ChipRow {
  float2 pairs[kChipColumns / 2];
  float last;
};

/// A lane's columns of a part.
struct Lane {
  const float2* pattern;
  const float2* chip;  ///< This pointer is aligned, so it may begin a sample early.
  bool chip_early;
  int pattern_pitch;  ///< Both pitches count pairs of samples.
  int chip_pitch;
  int rows;
  /// Columns before this are another lane's: the last lane moves left so as to stay within the part.
  int first_own;
  float pattern_level;
  float chip_level;

  __device__ __forceinline__ void load_pattern(int y, float (&out)[kColumns]) const {
#pragma unroll
    for (int k = 0; k < kColumns / 2; ++k) {
      const float2 pair = __ldg(pattern + y * pattern_pitch + k);
      out[2 * k] = pair.x;
      out[2 * k + 1] = pair.y;
    }
  }

  __device__ __forceinline__ ChipRow load_chip(int y) const {
    ChipRow row;
    const float2* from = chip + y * chip_pitch;
#pragma unroll
    for (int k = 0; k < kChipColumns / 2; ++k) row.pairs[k] = __ldg(from + k);
    // The load is volatile, or the compiler would load it only for early lanes, and only once the others have
    // arrived.
    asm volatile("ld.global.nc.f32 %0, [%1];" : "=f"(row.last) : "l"(from + kChipColumns / 2));
    return row;
  }

  __device__ __forceinline__ void prefetch(int y) const {
    subpix::cuda::prefetch(chip + (y + kPatchSide - 1) * chip_pitch + kChipColumns / 4);
    subpix::cuda::prefetch(pattern + y * pattern_pitch);
  }

  __device__ __forceinline__ void level(const ChipRow& row, float (&out)[kChipColumns]) const {
#pragma unroll
    for (int k = 0; k < kChipColumns / 2; ++k) {
      const float next = k + 1 < kChipColumns / 2 ? row.pairs[k + 1].x : row.last;
      out[2 * k] = (chip_early ? row.pairs[k].y : row.pairs[k].x) - chip_level;
      out[2 * k + 1] = (chip_early ? next : row.pairs[k].y) - chip_level;
    }
  }
};

/// Adds the part's lanes' values, and adds the total for column k to out[k]. Each exchange halves the values
/// that a lane keeps, which takes a third of the shuffles that seven separate sums would.
__device__ __forceinline__ void add_across_lanes(const float (&row)[kPatchSide], int count, float* out) {
  const int lane = threadIdx.x % kPartLanes;
  float values[kPartLanes];
#pragma unroll
  for (int k = 0; k < kPartLanes; ++k) values[k] = k < kPatchSide ? row[k] : 0;
#pragma unroll
  for (int half = kPartLanes / 2; half > 0; half /= 2) {
    const bool upper = (lane & half) != 0;
#pragma unroll
    for (int k = 0; k < half; ++k) {
      const float given = upper ? values[k] : values[k + half];
      values[k] = (upper ? values[k + half] : values[k]) + __shfl_xor_sync(kAllLanes, given, half);
    }
  }
  if (lane < count) out[lane] += values[0];
}

__device__ __forceinline__ void add_boxes(const Lane& lane, const float (&columns)[kChipColumns],
                                          float* out) {
  float boxes[kPatchSide]{};
#pragma unroll
  for (int lag = 0; lag < kPatchSide; ++lag) {
#pragma unroll
    for (int k = 0; k < kColumns; ++k)
      boxes[lag] = fmaf(k >= lane.first_own ? 1.0F : 0.0F, columns[lag + k], boxes[lag]);
  }
  add_across_lanes(boxes, kPatchSide, out);
}

__device__ __forceinline__ void sum_lane(const Lane& lane, SharedSums& out) {
  float cross[kPatchSide][kPatchSide]{};
  float sums[kChipColumns]{};
  float squares[kChipColumns]{};
  float pattern_sums[kPatchSide]{};  // Only the first two are used, for the sum and the sum of squares.
  float ring[kPatchSide][kChipColumns];
#pragma unroll
  for (int y = 0; y + 1 < kPatchSide; ++y) lane.level(lane.load_chip(y), ring[y]);
  ChipRow coming = lane.load_chip(kPatchSide - 1);
  float coming_pattern[kColumns];
  lane.load_pattern(0, coming_pattern);
  for (int top = 0; top < lane.rows; top += kPatchSide) {
#pragma unroll
    for (int phase = 0; phase < kPatchSide; ++phase) {
      if (top + phase >= lane.rows) break;
      float t[kColumns];
#pragma unroll
      for (int k = 0; k < kColumns; ++k)
        t[k] = k >= lane.first_own ? coming_pattern[k] - lane.pattern_level : 0;
      lane.level(coming, ring[(phase + kPatchSide - 1) % kPatchSide]);
#pragma unroll
      for (int k = 0; k < kChipColumns; ++k) {
        sums[k] += ring[phase][k];
        squares[k] = fmaf(ring[phase][k], ring[phase][k], squares[k]);
      }
#pragma unroll
      for (int down = 0; down < kPatchSide; ++down) {
#pragma unroll
        for (int k = 0; k < kColumns; ++k) {
#pragma unroll
          for (int across = 0; across < kPatchSide; ++across) {
            cross[down][across] =
                fmaf(t[k], ring[(phase + down) % kPatchSide][k + across], cross[down][across]);
          }
        }
        if (down > 0) continue;
        // The oldest row is done with, so the next turn's rows can take its registers.
        const int next = min(top + phase + 1, lane.rows - 1);
        coming = lane.load_chip(next + kPatchSide - 1);
        lane.load_pattern(next, coming_pattern);
        lane.prefetch(min(top + phase + kRowsAhead, lane.rows - 1));
      }
#pragma unroll
      for (int k = 0; k < kColumns; ++k) {
        pattern_sums[0] += t[k];
        pattern_sums[1] = fmaf(t[k], t[k], pattern_sums[1]);
      }
    }
  }
  add_across_lanes(pattern_sums, 2, out.pattern);
#pragma unroll
  for (int down = 0; down < kPatchSide; ++down)
    add_across_lanes(cross[down], kPatchSide, out.cross + down * kPatchSide);

#pragma unroll 1
  for (int down = 0; down < kPatchSide; ++down) {
    const ChipRow above = lane.load_chip(down);
    const ChipRow below = lane.load_chip(min(down, kPatchSide - 2) + lane.rows);
    add_boxes(lane, sums, out.sums + down * kPatchSide);
    add_boxes(lane, squares, out.squares + down * kPatchSide);
    float leaving[kChipColumns];
    float entering[kChipColumns];
    lane.level(above, leaving);
    lane.level(below, entering);
#pragma unroll
    for (int k = 0; k < kChipColumns; ++k) {
      sums[k] += entering[k] - leaving[k];
      squares[k] = fmaf(entering[k] - leaving[k], entering[k] + leaving[k], squares[k]);
    }
  }
}

/// What two tasks must have in common to be the same.
struct PartTask {
  Rect part;
  Pixel offset;

  __device__ PartTask(const Setup& setup, const Round& round, int number) {
    const FineRequest request = round.request(setup, number / kParts);
    part = whole_part(fine_part(request.window, number % kParts));
    offset = request.offset;
  }
};

__global__ void claim_kernel(const __grid_constant__ Setup setup, const Round round, const Claims claims) {
  const int number = blockIdx.x * blockDim.x + threadIdx.x;
  if (number >= round.count * kParts || !round.wanted(number / kParts)) return;
  const PartTask task(setup, round, number);
  for (unsigned place = part_hash(task.part, task.offset, claims.bits);; ++place) {
    const int holder = atomicCAS(claims.table + (place & ((1U << claims.bits) - 1)), 0, number + 1) - 1;
    if (holder < 0) {
      claims.distinct[atomicAdd(claims.distinct_count, 1)] = number;
      round.owners[number] = number;
      return;
    }
    if (const PartTask other(setup, round, holder); other.part == task.part && other.offset == task.offset) {
      round.owners[number] = holder;
      return;
    }
  }
}

__device__ __forceinline__ float level_of(const Plane<float>& plane, const Rect& area) {
  static_assert(kLevelSamples == kPartLanes);
  float sum = level_sample(plane, area, threadIdx.x % kPartLanes);
#pragma unroll
  for (int gap = kPartLanes / 2; gap > 0; gap /= 2) sum += __shfl_xor_sync(kAllLanes, sum, gap);
  return sum / kPartLanes;
}

/// This kernel needs over 200 registers. Held to fewer, it spills more bytes than it reads.
__global__ void __launch_bounds__(kSumThreads, 4)
    sum_kernel(const __grid_constant__ Setup setup, const Round round, const Claims claims) {
  constexpr int kTeams = kSumThreads / kPartLanes;
  constexpr int kQuads = sizeof(SharedSums) / sizeof(float4);
  __shared__ SharedSums all[kTeams];

  const int count = *claims.distinct_count;
  if (blockIdx.x * kTeams >= count) return;
  // Spare lanes repeat the last task, since the warp exchanges its sums as one.
  const int entry = blockIdx.x * kTeams + threadIdx.x / kPartLanes;
  const int number = claims.distinct[min(entry, count - 1)];
  const PartTask task(setup, round, number);
  const Rect& part = task.part;
  const FineRequest request{part, task.offset};

  SharedSums& sums = all[threadIdx.x / kPartLanes];
  const int own_lane = threadIdx.x % kPartLanes;
  for (int k = own_lane; k < kQuads; k += kPartLanes) reinterpret_cast<float4*>(&sums)[k] = {};
  __syncwarp();

  Lane lane;
  lane.pattern_pitch = round.reference.pitch / 2;
  lane.chip_pitch = round.secondary.pitch / 2;
  lane.pattern_level = level_of(round.reference, part);
  lane.chip_level = level_of(round.secondary, moved(part, task.offset.row, task.offset.col));
  const float* patterns = round.reference.at(part.row, part.col);
  const float* chips = round.secondary.at(request.chip(part).row, request.chip(part).col);
  lane.chip_early = reinterpret_cast<std::uintptr_t>(chips) % sizeof(float2) != 0;
  chips -= lane.chip_early ? 1 : 0;

  // Narrow parts leave lanes over, which then share the rows.
  const int part_rows = part.rows;
  const int part_cols = part.cols;
  const int groups = ceil_div(2 * ceil_div(setup.window.cols, kPartsPerSide), kColumns);
  const int bands = max(kPartLanes / groups, 1);
#pragma unroll 1
  for (int first = 0; first < groups * bands; first += kPartLanes) {
    const int own = (first + own_lane) % groups * kColumns;
    const int band = (first + own_lane) / groups;
    const bool idle = band >= bands || own >= part_cols;
    const int top = idle ? 0 : band * part_rows / bands;
    const int left = min(own, part_cols - kColumns);
    lane.pattern = reinterpret_cast<const float2*>(patterns + left) + top * lane.pattern_pitch;
    lane.chip = reinterpret_cast<const float2*>(chips + left) + top * lane.chip_pitch;
    lane.rows = idle ? 0 : (band + 1) * part_rows / bands - top;
    lane.first_own = own - left;
    sum_lane(lane, sums);
  }

  sums.pattern_level = lane.pattern_level;
  sums.chip_level = lane.chip_level;
  __syncwarp();
  for (int k = own_lane; k < kQuads && entry < count; k += kPartLanes)
    reinterpret_cast<float4*>(round.sums + number)[k] = reinterpret_cast<const float4*>(&sums)[k];
}

const EarlyKernel kEarlySum(sum_kernel);

}  // namespace

void sum_parts(const Setup& setup, const Round& round, const Claims& claims, cudaStream_t stream) {
  constexpr int kClaimThreads = 256;
  const int tasks = round.count * kParts;
  claim_kernel<<<ceil_div(tasks, kClaimThreads), kClaimThreads, 0, stream>>>(setup, round, claims);
  sum_kernel<<<ceil_div(tasks, kSumThreads / kPartLanes), kSumThreads, 0, stream>>>(setup, round, claims);
  check_launch("refining");
}

}  // namespace subpix::offsets::cuda
