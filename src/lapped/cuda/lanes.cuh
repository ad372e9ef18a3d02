// A row of 16 floats as half a warp. See cpu/lanes-inl.h for what each name means.
#pragma once

#include "lapped/ops.h"

#define SUBPIX_LANES cuda
#define SUBPIX_INLINE __device__ __forceinline__
#define SUBPIX_STEP __device__ __forceinline__
#define SUBPIX_RARE __device__ __noinline__
#define SUBPIX_LAMBDA
#define SUBPIX_EACH _Pragma("unroll")
#define SUBPIX_LOOP _Pragma("unroll 1")

namespace subpix::lapped::cuda {

inline constexpr int kTeams = 8;  ///< The number of teams of 16 threads in a thread block.
inline constexpr int kParts = 1;

using Vec = float;

struct Block {
  Vec at[kParts][kTileSide];
};

SUBPIX_INLINE int lane() {
  return threadIdx.x % kTileSide;
}
/// The two halves of a warp work on different tiles, and may part ways.
SUBPIX_INLINE unsigned team() {
  return 0xffffU << (threadIdx.x & kTileSide);
}

SUBPIX_INLINE Vec zero() {
  return 0;
}
SUBPIX_INLINE Vec splat(float value) {
  return value;
}
SUBPIX_INLINE Vec lane_numbers(int /*part*/) {
  return lane();
}
SUBPIX_INLINE Vec load(const float* row, int /*part*/) {
  return row[lane()];
}
SUBPIX_INLINE void store(Vec value, float* row, int /*part*/) {
  row[lane()] = value;
}

template <class Make>
SUBPIX_INLINE Vec from_lanes(int /*part*/, Make make) {
  return make(lane());
}

template <class Use>
SUBPIX_INLINE void each_lane(Vec value, int /*part*/, Use use) {
  use(lane(), value);
}

SUBPIX_INLINE Vec choose(bool test, Vec yes, Vec no) {
  return test ? yes : no;
}
SUBPIX_INLINE Vec absolute(Vec value) {
  return fabsf(value);
}
SUBPIX_RARE Vec bilinear(const float* pixels, Index pitch, Size size, Vec row, Vec col) {
  row = clamped(row, 0.0F, static_cast<float>(size.rows - 1));
  col = clamped(col, 0.0F, static_cast<float>(size.cols - 1));
  const auto along = [&](float y) {
    const float* line = pixels + static_cast<int>(y) * pitch;
    const float first = line[static_cast<int>(col)];
    return first + (col - floorf(col)) * (line[static_cast<int>(ceilf(col))] - first);
  };
  const float upper = along(floorf(row));
  return upper + (row - floorf(row)) * (along(ceilf(row)) - upper);
}
SUBPIX_INLINE Vec inverse_root(Vec value) {
  return rsqrtf(value);
}

/// Every lane gets the same bits, so the team may branch on them. Fusing a caller's product into the first
/// sum would break that.
SUBPIX_INLINE float total(Vec value) {
  SUBPIX_EACH for (int gap = kTileSide / 2; gap > 0; gap /= 2) value =
      __fadd_rn(value, __shfl_xor_sync(team(), value, gap));
  return value;
}
SUBPIX_INLINE float highest(Vec value) {
  SUBPIX_EACH for (int gap = kTileSide / 2; gap > 0; gap /= 2) value =
      fmaxf(value, __shfl_xor_sync(team(), value, gap));
  return value;
}

SUBPIX_INLINE bool is_leader() {
  return lane() == 0;
}
SUBPIX_INLINE void gather_lanes() {
  __syncwarp(team());
}

SUBPIX_INLINE Vec swapped(const Block& block, int /*part*/, int row) {
  return __shfl_xor_sync(team(), block.at[0][row], kTileSide / 2);
}
SUBPIX_INLINE Vec reversed(const Block& block, int /*part*/, int row) {
  return __shfl_xor_sync(team(), block.at[0][row], kTileSide - 1);
}

SUBPIX_INLINE void transpose(const Block& from, Block& to) {
  // Rows of 17 keep a team's columns in different banks, and the next team in the other 16.
  __shared__ float squares[kTeams][kTileSide][kTileSide + 1];
  auto& square = squares[threadIdx.x / kTileSide];
  SUBPIX_EACH for (int row = 0; row < kTileSide; ++row) square[row][lane()] = from.at[0][row];
  gather_lanes();
  SUBPIX_EACH for (int row = 0; row < kTileSide; ++row) to.at[0][row] = square[lane()][row];
  gather_lanes();
}

}  // namespace subpix::lapped::cuda
