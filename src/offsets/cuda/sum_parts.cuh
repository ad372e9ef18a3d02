// The sums that refinement needs, for one window by one thread block.
//
// Eight lanes take each of the window's parts. A lane walks down four columns of the pattern with all 49 sums
// and the seven rows of the chip that they need in registers, so 196 multiply-adds cost 10 loads.
#pragma once

#include "core/cuda/crew.cuh"
#include "offsets/workspace.h"

namespace subpix::offsets::cuda {

inline constexpr int kPartLanes = 8;
inline constexpr int kRefineThreads = kParts * kPartLanes;  ///< Or a half or a quarter as many.

namespace detail {

constexpr int kSide = dsp::kPatchSide;
constexpr int kColumns = 4;
constexpr int kChipColumns = kColumns + kSide - 1;

/// A row of the chip as it was loaded. Loading and using are apart, so that other work can fill the wait.
struct ChipRow {
  float2 pairs[kChipColumns / 2];
  float last;
};

/// A lane's columns of a part.
struct Lane {
  const float* pattern;
  const float2* chip;  ///< Aligned, so it may begin a sample early.
  bool chip_early;
  int pattern_pitch;
  int chip_pitch;  ///< In pairs.
  int rows;
  /// Columns before this are another lane's: the last lane moves left so as to stay within the window.
  int first_own;
  float pattern_level;
  float chip_level;

  __device__ __forceinline__ void load_pattern(int y, float (&out)[kColumns]) const {
#pragma unroll
    for (int k = 0; k < kColumns; ++k) out[k] = __ldg(pattern + y * pattern_pitch + k);
  }

  __device__ __forceinline__ ChipRow load_chip(int y) const {
    ChipRow row;
    const float2* from = chip + y * chip_pitch;
#pragma unroll
    for (int k = 0; k < kChipColumns / 2; ++k) row.pairs[k] = __ldg(from + k);
    // Volatile, or the compiler would load it only for early lanes, and only once the others have arrived.
    asm volatile("ld.global.nc.f32 %0, [%1];" : "=f"(row.last) : "l"(from + kChipColumns / 2));
    return row;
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
__device__ __forceinline__ void add_across_lanes(const float (&row)[kSide], int count, float* out) {
  const int lane = threadIdx.x % kPartLanes;
  float values[kPartLanes];
#pragma unroll
  for (int k = 0; k < kPartLanes; ++k) values[k] = k < kSide ? row[k] : 0;
#pragma unroll
  for (int half = kPartLanes / 2; half > 0; half /= 2) {
    const bool upper = (lane & half) != 0;
#pragma unroll
    for (int k = 0; k < half; ++k) {
      const float given = upper ? values[k] : values[k + half];
      values[k] =
          (upper ? values[k + half] : values[k]) + __shfl_xor_sync(subpix::cuda::kAllLanes, given, half);
    }
  }
  if (lane < count) out[lane] += values[0];
}

__device__ __forceinline__ void add_boxes(const Lane& lane, const float (&columns)[kChipColumns],
                                          float* out) {
  float boxes[kSide]{};
#pragma unroll
  for (int lag = 0; lag < kSide; ++lag) {
#pragma unroll
    for (int k = 0; k < kColumns; ++k)
      boxes[lag] = fmaf(k >= lane.first_own ? 1.0F : 0.0F, columns[lag + k], boxes[lag]);
  }
  add_across_lanes(boxes, kSide, out);
}

__device__ __forceinline__ void sum_lane(const Lane& lane, PartSums& out) {
  float cross[kSide][kSide]{};
  float sums[kChipColumns]{};
  float squares[kChipColumns]{};
  float pattern_sums[kSide]{};  // the sum, the sum of squares, and nothing
  float ring[kSide][kChipColumns];
#pragma unroll
  for (int y = 0; y + 1 < kSide; ++y) lane.level(lane.load_chip(y), ring[y]);
  ChipRow coming = lane.load_chip(kSide - 1);
  float coming_pattern[kColumns];
  lane.load_pattern(0, coming_pattern);
  for (int top = 0; top < lane.rows; top += kSide) {
#pragma unroll
    for (int phase = 0; phase < kSide; ++phase) {
      if (top + phase >= lane.rows) break;
      float t[kColumns];
#pragma unroll
      for (int k = 0; k < kColumns; ++k)
        t[k] = k >= lane.first_own ? coming_pattern[k] - lane.pattern_level : 0;
      lane.level(coming, ring[(phase + kSide - 1) % kSide]);
#pragma unroll
      for (int k = 0; k < kChipColumns; ++k) {
        sums[k] += ring[phase][k];
        squares[k] = fmaf(ring[phase][k], ring[phase][k], squares[k]);
      }
#pragma unroll
      for (int down = 0; down < kSide; ++down) {
#pragma unroll
        for (int k = 0; k < kColumns; ++k) {
#pragma unroll
          for (int across = 0; across < kSide; ++across) {
            cross[down][across] = fmaf(t[k], ring[(phase + down) % kSide][k + across], cross[down][across]);
          }
        }
        if (down > 0) continue;
        // The oldest row is done with, so the next turn's rows can take its registers.
        const int next = min(top + phase + 1, lane.rows - 1);
        coming = lane.load_chip(next + kSide - 1);
        lane.load_pattern(next, coming_pattern);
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
  for (int down = 0; down < kSide; ++down) add_across_lanes(cross[down], kSide, out.cross + down * kSide);

#pragma unroll 1
  for (int down = 0; down < kSide; ++down) {
    const ChipRow above = lane.load_chip(down);
    const ChipRow below = lane.load_chip(min(down, kSide - 2) + lane.rows);
    add_boxes(lane, sums, out.sums + down * kSide);
    add_boxes(lane, squares, out.squares + down * kSide);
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

}  // namespace detail

/// The planes' rows begin on multiples of 8 bytes, and the secondary's reaches two samples beyond the chip.
__device__ __forceinline__ void sum_parts(const FineRequest& request, const Plane<float>& reference,
                                          const Plane<float>& secondary, Workspace& w) {
  using namespace detail;
  subpix::cuda::Crew{}.each(sizeof w.parts / sizeof(float),
                            [&](int i) { reinterpret_cast<float*>(w.parts)[i] = 0; });

  // Narrow parts leave lanes over, which then share the rows.
  const int groups = ceil_div(2 * ceil_div(request.window.cols, kPartsPerSide), kColumns);
  const int bands = max(kPartLanes / groups, 1);
  const int turns = ceil_div(groups * bands, kPartLanes);
#pragma unroll 1
  for (int turn = 0; turn < turns * (kRefineThreads / blockDim.x); ++turn) {
    const int index = (turn / turns * blockDim.x + threadIdx.x) / kPartLanes;
    const int task = turn % turns * kPartLanes + threadIdx.x % kPartLanes;
    const Rect part = fine_part(request.window, index);
    const int part_rows = part.rows;
    const int part_cols = part.cols;
    const int own = task % groups * kColumns;
    const int band = task / groups;
    const bool idle = band >= bands || own >= part_cols;
    const int top = idle ? 0 : band * part_rows / bands;
    const int left = min(own, part_cols - kColumns);
    const Rect chip = request.chip(moved(part, top, left));

    Lane lane;
    lane.pattern = reference.at(part.row + top, part.col + left);
    lane.chip_early = (chip.col - secondary.area.col) % 2 != 0;
    lane.chip = reinterpret_cast<const float2*>(secondary.at(chip.row, chip.col) - (lane.chip_early ? 1 : 0));
    lane.pattern_pitch = reference.pitch;
    lane.chip_pitch = secondary.pitch / 2;
    lane.rows = idle ? 0 : (band + 1) * part_rows / bands - top;
    lane.first_own = own - left;
    lane.pattern_level = request.pattern_level;
    lane.chip_level = request.chip_level;
    sum_lane(lane, w.parts[index]);
  }
}

}  // namespace subpix::offsets::cuda
