// Turns the shared sums of whole parts into those of one window's own. A warp does it.
#pragma once

#include "core/cuda/block_team.cuh"
#include "offsets/cuda/parts.h"

namespace subpix::offsets::cuda {
namespace detail {

using dsp::kPatchSide;

constexpr int kLineLanes = subpix::cuda::kWarp / kPartsPerSide;

/// Copies each part's sums, moved from its own levels to the request's.
__device__ __forceinline__ void move_levels(const Round& round, int entry, const FineRequest& request,
                                            Workspace& w) {
  using subpix::cuda::kAllLanes;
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
  for (int first = 0; first < kParts * dsp::kPatchArea; first += subpix::cuda::kWarp) {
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
__device__ __noinline__ inline void sum_afresh(const Round& round, const FineRequest request, const Rect part,
                                               int down, PartSums& out) {
  for (int lag = down * kPatchSide; lag < (down + 1) * kPatchSide; ++lag)
    out.cross[lag] = out.sums[lag] = out.squares[lag] = 0;
  if (down == 0) out.pattern[0] = out.pattern[1] = 0;
  for (Index row = part.row; row < part.end_row(); ++row)
    add_line(round, request, {row, part.col, 1, part.cols}, down, 1, out);
}

}  // namespace detail

/// Fills `w.parts` for the round's window `entry`.
__device__ __forceinline__ void gather_parts(const Round& round, int entry, const FineRequest& request,
                                             Workspace& w) {
  using namespace detail;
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
    const unsigned spoilt =
        __ballot_sync(subpix::cuda::kAllLanes,
                      !survives_subtraction(left.x, before.x) || !survives_subtraction(left.y, before.y));
    if ((spoilt >> team * kLineLanes & ((1U << kLineLanes) - 1)) != 0 && aside < kPatchSide)
      sum_afresh(round, request, fine_part(request.window, edge_part(side)), aside, w.parts[edge_part(side)]);
  }
}

}  // namespace subpix::offsets::cuda
