#include <algorithm>

#include "dsp/cpu/correlate.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/cpu/correlate_direct.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using dsp::cpu::kDirectLags;
using dsp::cpu::Patch;

// This many rows are summed at a time: few enough to stay in cache across the lags, and to keep rounding low.
constexpr Index kBandRows = 42;

/// Adds one vector's width of columns to the sums for 7 lags down. The chip's rows wait in a ring of
/// registers, so that 7 multiply-adds cost 2 loads; with the sums that fills AVX2's 16 registers.
HWY_INLINE void add_columns(const float* pattern, Index pattern_pitch, const float* chip, Index chip_pitch,
                            Index rows, Vec (&sums)[kDirectLags]) {
  Vec ring[kDirectLags];
  for (int i = 0; i + 1 < kDirectLags; ++i, chip += chip_pitch) ring[i] = load(chip);
  while (true) {
#pragma GCC unroll 7
    for (int phase = 0; phase < kDirectLags; ++phase) {
      ring[(phase + kDirectLags - 1) % kDirectLags] = load(chip);
      const Vec value = load(pattern);
#pragma GCC unroll 7
      for (int lag = 0; lag < kDirectLags; ++lag) {
        sums[lag] = hn::MulAdd(value, ring[(phase + lag) % kDirectLags], sums[lag]);
      }
      if (--rows == 0) return;
      chip += chip_pitch;
      pattern += pattern_pitch;
    }
  }
}

void correlate_lags(const Patch& pattern, const Patch& chip, float* out,
                    std::span<const Plane<float>> coming) {
  constexpr int kComingRows = 3;  // Each turn prefetches about as many cache lines as can be awaited at once.
  Index asked = 0;
  const Size size = pattern.size();
  const Size lags{chip.size().rows - size.rows + 1, chip.size().cols - size.cols + 1};
  std::fill_n(out, lags.area(), 0.0F);
  for (Index top = 0; top < size.rows; top += kBandRows) {
    const Index rows = std::min(kBandRows, size.rows - top);
    for (Index down = 0; down < lags.rows; down += kDirectLags) {
      for (Index across = 0; across < lags.cols; ++across) {
        Vec sums[kDirectLags];
        for (Vec& sum : sums) sum = zero();
        for (Index x = 0; x < size.cols; x += kLanes) {
          for (const Plane<float>& plane : coming) {
            for (Index y = asked; y < std::min(asked + kComingRows, plane.area.rows); ++y)
              prefetch(plane.data + y * plane.pitch, plane.area.cols + kMaxLanes - 1);
          }
          asked += kComingRows;
          add_columns(pattern.row(top) + x, pattern.pitch(), chip.row(top + down) + across + x, chip.pitch(),
                      rows, sums);
        }
#pragma GCC unroll 7
        for (int lag = 0; lag < kDirectLags; ++lag) {
          if (down + lag < lags.rows) out[(down + lag) * lags.cols + across] += total(sums[lag]);
        }
      }
    }
  }
}

/// Slides the box down, and gives for each lag a row of column sums and one of sums of squares.
HWY_INLINE void slide_down(const Patch& chip, Index height, float* sums, float* squares) {
  const Size size = chip.size();
  const Index pitch = chip.pitch();
  for (Index x = 0; x < size.cols; x += kLanes) {
    const float* column = chip.row(0) + x;
    Vec sum = zero();
    Vec square = zero();
    for (Index y = 0; y + 1 < height; ++y) {
      const Vec value = load(column + y * pitch);
      sum = hn::Add(sum, value);
      square = hn::MulAdd(value, value, square);
    }
    Vec leaving = zero();
    for (Index y = 0; y + height <= size.rows; ++y) {
      const Vec entering = load(column + (y + height - 1) * pitch);
      const Vec change = hn::Sub(entering, leaving);
      sum = hn::Add(sum, change);
      square = hn::MulAdd(change, hn::Add(entering, leaving), square);
      store(sum, sums + y * pitch + x);
      store(square, squares + y * pitch + x);
      leaving = load(column + y * pitch);
    }
  }
}

HWY_INLINE void slide_across(const float* columns, Index width, Index lags, float* out) {
  const Index whole_vectors = round_down(width, kLanes);
  Vec first = hn::IfThenElseZero(first_lanes(width - whole_vectors), load(columns + whole_vectors));
  for (Index x = 0; x < whole_vectors; x += kLanes) first = hn::Add(first, load(columns + x));
  out[0] = total(first);
  Vec sum = splat(out[0]);
  const hn::RebindToSigned<Floats> ints;
  const auto lanes = hn::Iota(ints, 0);
  for (Index x = 1; x < lags; x += kLanes) {
    // Each lane adds the changes of all lanes before it, in as many steps as a lane's number has bits.
    Vec change = hn::Sub(load(columns + x + width - 1), load(columns + x - 1));
#pragma GCC unroll 4
    for (int gap = 1; gap < kLanes; gap *= 2) {
      const auto before =
          hn::IndicesFromVec(kFloats, hn::Max(hn::Sub(lanes, hn::Set(ints, gap)), hn::Zero(ints)));
      change = hn::Add(change, hn::IfThenZeroElse(first_lanes(gap), hn::TableLookupLanes(change, before)));
    }
    store(hn::Add(sum, change), out + x);
    sum = hn::Add(sum, hn::TableLookupLanes(change, hn::IndicesFromVec(kFloats, hn::Set(ints, kLanes - 1))));
  }
}

void sum_boxes(const Patch& chip, Size box, float* sums, float* squares, Buffer<float>& scratch) {
  const Size lags{chip.size().rows - box.rows + 1, chip.size().cols - box.cols + 1};
  float* column_sums = scratch.reserve(2 * lags.rows * chip.pitch() + kMaxLanes);
  float* column_squares = column_sums + lags.rows * chip.pitch();
  slide_down(chip, box.rows, column_sums, column_squares);
  for (Index y = 0; y < lags.rows; ++y) {
    slide_across(column_sums + y * chip.pitch(), box.cols, lags.cols, sums + y * lags.cols);
    slide_across(column_squares + y * chip.pitch(), box.cols, lags.cols, squares + y * lags.cols);
  }
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

void dsp::cpu::correlate_direct(const Patch& pattern, const Patch& chip, float* out,
                                std::span<const Plane<float>> coming) {
  SUBPIX_DISPATCH(correlate_lags)(pattern, chip, out, coming);
}

void dsp::cpu::box_sums(const Patch& chip, Size box, float* sums, float* squares, Buffer<float>& scratch) {
  SUBPIX_DISPATCH(sum_boxes)(chip, box, sums, squares, scratch);
}

}  // namespace subpix
#endif
