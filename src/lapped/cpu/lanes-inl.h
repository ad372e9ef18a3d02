// A row of 16 floats as Highway vectors. cuda/lanes.cuh gives the same names to 16 threads, so that the
// arithmetic of a tile is written once. This file is included once for each instruction set, between
// Highway's markers.

#define SUBPIX_LANES HWY_NAMESPACE
#define SUBPIX_INLINE HWY_INLINE
/// This marks a large step. The CPU calls it, to keep the code small; the GPU must inline it, to keep to
/// registers.
#define SUBPIX_STEP HWY_NOINLINE
#define SUBPIX_RARE HWY_NOINLINE
#define SUBPIX_LAMBDA HWY_ATTR
#define SUBPIX_EACH _Pragma("GCC unroll 16")
#define SUBPIX_LOOP

namespace subpix::lapped::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using subpix::HWY_NAMESPACE::kFloats;
using subpix::HWY_NAMESPACE::kLanes;
using subpix::HWY_NAMESPACE::total;
using subpix::HWY_NAMESPACE::Vec;
using subpix::HWY_NAMESPACE::zero;

inline constexpr int kParts = kTileSide / kLanes;

/// 16 rows of 16 lanes.
struct Block {
  Vec at[kParts][kTileSide];
};

HWY_INLINE Vec splat(float value) {
  return hn::Set(kFloats, value);
}
HWY_INLINE Vec lane_numbers(int part) {
  return hn::Iota(kFloats, static_cast<float>(part * kLanes));
}
HWY_INLINE Vec load(const float* row, int part) {
  return hn::LoadU(kFloats, row + part * kLanes);
}
HWY_INLINE void store(Vec value, float* row, int part) {
  hn::StoreU(value, kFloats, row + part * kLanes);
}

/// Returns the vector whose lanes are make(lane).
template <class Make>
HWY_INLINE Vec from_lanes(int part, Make make) {
  float values[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = make(part * static_cast<int>(kLanes) + lane);
  return load(values, 0);
}

/// Calls use(lane, value).
template <class Use>
HWY_INLINE void each_lane(Vec value, int part, Use use) {
  float values[kLanes];
  store(value, values, 0);
  for (int lane = 0; lane < kLanes; ++lane) use(part * static_cast<int>(kLanes) + lane, values[lane]);
}

HWY_INLINE Vec choose(hn::Mask<subpix::HWY_NAMESPACE::Floats> test, Vec yes, Vec no) {
  return hn::IfThenElse(test, yes, no);
}
HWY_INLINE float highest(Vec value) {
  return hn::GetLane(hn::MaxOfLanes(kFloats, value));
}
HWY_INLINE Vec absolute(Vec value) {
  return hn::Abs(value);
}

HWY_INLINE Vec inverse_root(Vec value) {
#if HWY_TARGET == HWY_SCALAR
  return splat(1) / hn::Sqrt(value);
#else
  const Vec rough = hn::ApproximateReciprocalSqrt(value);
  return rough * (splat(1.5F) - splat(0.5F) * value * rough * rough);
#endif
}

/// Interpolates a plane of this size, at places that are moved into it if need be.
HWY_INLINE Vec bilinear(const float* pixels, Index pitch, Size size, Vec row, Vec col) {
  constexpr hn::RebindToSigned<subpix::HWY_NAMESPACE::Floats> kIntegers;
  const Vec last_row = splat(static_cast<float>(size.rows - 1));
  const Vec last_col = splat(static_cast<float>(size.cols - 1));
  row = hn::Clamp(row, zero(), last_row);
  col = hn::Clamp(col, zero(), last_col);
  const Vec top = hn::Floor(row);
  const Vec left = hn::Floor(col);
  const auto along = [&](Vec y) HWY_ATTR {
    const auto start = hn::ConvertTo(kIntegers, y) * hn::Set(kIntegers, static_cast<std::int32_t>(pitch));
    const Vec first = hn::GatherIndex(kFloats, pixels, start + hn::ConvertTo(kIntegers, left));
    const Vec second = hn::GatherIndex(kFloats, pixels, start + hn::ConvertTo(kIntegers, hn::Ceil(col)));
    return first + (col - left) * (second - first);
  };
  const Vec upper = along(top);
  return hn::AllTrue(kFloats, row == top) ? upper : upper + (row - top) * (along(hn::Ceil(row)) - upper);
}

/// Whether this caller writes what the whole row has worked out.
HWY_INLINE bool is_leader() {
  return true;
}
/// Orders the row's earlier reads of memory before the leader's write.
HWY_INLINE void gather_lanes() {}

/// A row with its halves exchanged.
HWY_INLINE Vec swapped(const Block& block, int part, int row) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kParts == 1) return hn::ConcatLowerUpper(kFloats, block.at[0][row], block.at[0][row]);
#endif
  return block.at[part ^ (kParts / 2)][row];
}

HWY_INLINE Vec reversed(const Block& block, int part, int row) {
  return hn::Reverse(kFloats, block.at[kParts - 1 - part][row]);
}

/// Transposes as many rows as a vector has lanes, by sorting the even elements from the odd until rows have
/// become columns.
HWY_INLINE void transpose_square(const Vec* from, Vec* to) {
  Vec rows[kLanes];
  SUBPIX_EACH for (int i = 0; i < kLanes; ++i) rows[i] = from[i];
#if HWY_TARGET != HWY_SCALAR
  SUBPIX_EACH for (int span = 1; span < kLanes; span *= 2) {
    Vec next[kLanes];
    SUBPIX_EACH for (int i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(kFloats, rows[2 * i + 1], rows[2 * i]);
      next[kLanes / 2 + i] = hn::ConcatOdd(kFloats, rows[2 * i + 1], rows[2 * i]);
    }
    SUBPIX_EACH for (int i = 0; i < kLanes; ++i) rows[i] = next[i];
  }
#endif
  SUBPIX_EACH for (int i = 0; i < kLanes; ++i) to[i] = rows[i];
}

HWY_INLINE void transpose(const Block& from, Block& to) {
  SUBPIX_LOOP for (int i = 0; i < kParts * kParts; ++i)
      transpose_square(&from.at[i / kParts][i % kParts * kLanes], &to.at[i % kParts][i / kParts * kLanes]);
}

}  // namespace subpix::lapped::HWY_NAMESPACE
