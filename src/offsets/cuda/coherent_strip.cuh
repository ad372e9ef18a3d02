// Interpolates a strip of the secondary on the tensor cores, eight rows at a time.
//
// Filtering is a product with a banded matrix. The filter across is applied to the chip transposed, which
// leaves its results in the lanes where the filter down takes them, so no plane is ever stored. Samples are
// rounded to half precision, which adds noise 65 dB below them. Rounding the weights would shift every sample
// alike, so what they lose is applied too.
#pragma once

#include "offsets/cuda/baseband.cuh"
#include "offsets/cuda/tensor_cores.cuh"

namespace subpix::offsets::cuda {

inline constexpr int kStripCols = 2 * kBlock;

/// The blocks of samples from which one block of results is filtered.
inline constexpr int kFilterBlocks = ceil_div(kBlock + kCoherentTaps - 1, kBlock);

/// A filter's banded matrix. Lane 4 g + t has the weights of each block's samples 2 t and 2 t + 1 in result
/// g.
struct BandedFilter {
  unsigned blocks[kFilterBlocks];
  unsigned remainders[kFilterBlocks];  ///< What rounding took from the weights.

  __device__ __forceinline__ explicit BandedFilter(const float (&taps)[kCoherentTaps]) {
    const int lane = threadIdx.x % kWarp;
#pragma unroll
    for (int k = 0; k < kFilterBlocks; ++k) {
      const auto weight = [&](int tap) { return tap >= 0 && tap < kCoherentTaps ? taps[tap] : 0; };
      const auto rest = [](float value) { return value - __half2float(__float2half(value)); };
      const int tap = k * kBlock + lane % 4 * 2 - lane / 4;
      blocks[k] = half_pair(weight(tap), weight(tap + 1));
      remainders[k] = half_pair(rest(weight(tap)), rest(weight(tap + 1)));
    }
  }
};

/// Eight rows of a strip: the pattern t, the secondary s, and its slopes. Lane 4 g + t has rows 2 t and 2 t +
/// 1 of column g, and then of column g + 8.
struct StripTile {
  static constexpr int kSamples = 4;

  Complex<float> t[kSamples];
  Complex<float> s[kSamples];
  Complex<float> down[kSamples];
  Complex<float> across[kSamples];
};

/// A warp's walk down up to kStripCols columns of a window. Without `kSlopes` it finds no slopes, and does
/// not make up for rounding the weights.
template <bool kSlopes>
class Strip {
 public:
  __device__ __forceinline__ Strip(const GappedImage& reference, const Baseband& pattern,
                                   const GappedImage& secondary, const Baseband& chip, bool whole, int left,
                                   int width, const CoherentWorkspace& w)
      : pattern_(reference, pattern, whole),
        chip_(secondary, chip, whole),
        value_down_(w.value[0]),
        slope_down_(w.slope[0]),
        value_across_(w.value[1]),
        slope_across_(w.slope[1]) {
#pragma unroll
    for (int k = 0; k < kChipCols; ++k)
      chip_columns_[k] = chip_.column(left + k / 2 * kBlock + pair() + k % 2, 1 / kHeadroom);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      inside_[half] = half * kBlock + line() < width;
      pattern_columns_[half] = pattern_.column(left + half * kBlock + line(), inside_[half] ? 1 : 0);
    }
#pragma unroll 1
    for (int block = 0; block + 1 < kFilterBlocks; ++block) filter_across(block * kBlock);
  }

  /// Moves on to the rows from `top`, which is first 0 and then 8 more each time.
  __device__ __forceinline__ void advance(int top) {
#pragma unroll
    for (int y = 0; y < 2; ++y) {
      const BasebandLine row = pattern_.row(top + pair() + y);
      pattern_.load(row.place, pattern_columns_, pattern_samples_[y]);
      pattern_turns_[y] = row.turn;
    }
    filter_across(top + (kFilterBlocks - 1) * kBlock);
  }

  /// The current rows. Only those from `first` to before `end`, counted from the top one, are not zero.
  __device__ __forceinline__ StripTile tile(int first, int end) const {
    StripTile out{};
    const auto wanted = [&](int y) { return y >= first && y < end; };
#pragma unroll
    for (int y = 0; y < 2; ++y) {
      const Complex<float> turn = wanted(pair() + y) ? pattern_turns_[y] : Complex<float>{};
#pragma unroll
      for (int half = 0; half < 2; ++half)
        out.t[2 * half + y] = pattern_samples_[y][half] * (turn * pattern_columns_[half].turn);
    }
    const auto filter_down = [&](const Filtered(&rows)[kFilterBlocks], const BandedFilter& filter, bool exact,
                                 Complex<float>* results) {
      float sums[2][StripTile::kSamples]{};
#pragma unroll
      for (int k = 0; k < kFilterBlocks; ++k) {
#pragma unroll
        for (int part = 0; part < 2; ++part) {
          multiply_add(rows[k].parts[part], wanted(line()) ? filter.blocks[k] : 0, sums[part]);
          if (exact) multiply_add(rows[k].parts[part], wanted(line()) ? filter.remainders[k] : 0, sums[part]);
        }
      }
#pragma unroll
      for (int n = 0; n < StripTile::kSamples; ++n) results[n] = {sums[0][n], sums[1][n]};
    };
    filter_down(values_, value_down_, kSlopes, out.s);
    if constexpr (kSlopes) {
      filter_down(values_, slope_down_, false, out.down);
      filter_down(slopes_, value_down_, false, out.across);
    }
    return out;
  }

 private:
  static constexpr int kChipBlocks = kFilterBlocks + 1;
  static constexpr int kChipCols = 2 * kChipBlocks;  // A lane loads this many samples of its row.
  /// Samples have a mean modulus of 1. Divided by this, a target 110 dB brighter still fits half precision.
  /// The parts' gains are free, so nothing need undo it.
  static constexpr float kHeadroom = 16;

  /// Eight rows that have been filtered across: their real parts, and their imaginary ones.
  struct Filtered {
    unsigned parts[2][2];
  };

  __device__ static int line() {
    return threadIdx.x % kWarp / 4;
  }
  __device__ static int pair() {
    return threadIdx.x % 4 * 2;
  }

  /// Takes in the eight rows of the chip from `top`, and drops the oldest eight.
  __device__ __forceinline__ void filter_across(int top) {
    const BasebandLine row = chip_.row(top + line());
    Complex<float> z[kChipCols];
    chip_.load(row.place, chip_columns_, z);
    unsigned samples[2][kChipBlocks];
#pragma unroll
    for (int k = 0; k < kChipBlocks; ++k) {
      const Complex<float> first = z[2 * k] * (row.turn * chip_columns_[2 * k].turn);
      const Complex<float> second = z[2 * k + 1] * (row.turn * chip_columns_[2 * k + 1].turn);
      samples[0][k] = half_pair(first.real, second.real);
      samples[1][k] = half_pair(first.imag, second.imag);
    }
    const auto push = [&](const BandedFilter& filter, bool exact, Filtered(&rows)[kFilterBlocks]) {
#pragma unroll
      for (int k = 0; k + 1 < kFilterBlocks; ++k) rows[k] = rows[k + 1];
#pragma unroll
      for (int part = 0; part < 2; ++part) {
        float sums[4]{};
        const auto apply = [&](const unsigned(&blocks)[kFilterBlocks]) {
#pragma unroll
          for (int k = 0; k < kChipBlocks; ++k) {
            // The strip's second eight columns take the same weights, one block further on.
            const unsigned weights[]{k < kFilterBlocks ? blocks[min(k, kFilterBlocks - 1)] : 0,
                                     k > 0 ? blocks[max(k - 1, 0)] : 0};
            multiply_add(weights, samples[part][k], sums);
          }
        };
        apply(filter.blocks);
        if (exact) apply(filter.remainders);
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          rows[kFilterBlocks - 1].parts[part][half] =
              inside_[half] ? half_pair(sums[2 * half], sums[2 * half + 1]) : 0;
        }
      }
    };
    push(value_across_, kSlopes, values_);
    if constexpr (kSlopes) push(slope_across_, false, slopes_);
  }

  BasebandReader pattern_;
  BasebandReader chip_;
  BandedFilter value_down_;
  BandedFilter slope_down_;
  BandedFilter value_across_;
  BandedFilter slope_across_;
  BasebandLine chip_columns_[kChipCols];
  BasebandLine pattern_columns_[2];
  bool inside_[2];                        ///< Whether each of the lane's two columns is within the strip.
  Complex<float> pattern_samples_[2][2];  ///< The first index is the row.
  Complex<float> pattern_turns_[2];
  Filtered values_[kFilterBlocks]{};
  Filtered slopes_[kFilterBlocks]{};
};

}  // namespace subpix::offsets::cuda
