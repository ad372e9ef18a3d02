// Reads part of a complex image with its carrier removed.
#pragma once

#include "core/cuda/block_team.cuh"
#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {

/// A row or a column of a Baseband.
struct BasebandLine {
  unsigned place;       ///< The nearest line that both the Baseband and the image have, counted in the image.
  Complex<float> turn;  ///< The factor that removes the carrier. It is zero if either lacks the line.
};

class BasebandReader {
 public:
  /// If the area is `whole`, every sample in it is known to be present.
  __device__ __forceinline__ BasebandReader(const GappedImage& from, const Baseband& band, bool whole)
      : data_(from.image.data),
        row_bytes_(from.image.row_bytes),
        gaps_(whole ? nullptr : from.gaps),
        gaps_pitch_(from.image.area.cols),
        no_data_(from.image.no_data),
        integers_(from.image.type == SampleType::complex_int16),
        scale_(band.scale),
        down_(band.area.row, band.area.rows, from.image.area.row, from.image.area.rows,
              band.carrier.origin.row),
        across_(band.area.col, band.area.cols, from.image.area.col, from.image.area.cols,
                band.carrier.origin.col),
        per_row_(band.carrier.down),
        half_rate_(band.carrier.rate / 2),
        per_col_(band.carrier.across) {}

  /// A row's turn includes the Baseband's scale.
  __device__ __forceinline__ BasebandLine row(int y) const {
    const float at = down_.from_origin + static_cast<float>(y);
    return down_.line(y, at * (per_row_ + half_rate_ * at), scale_);
  }

  __device__ __forceinline__ BasebandLine column(int x, float gain = 1) const {
    return across_.line(x, per_col_ * (across_.from_origin + static_cast<float>(x)), gain);
  }

  /// Loads the samples of a row as they are stored, or zero where they are missing. The branches go around
  /// all the loads, so that their waits overlap.
  template <int kCount>
  __device__ __forceinline__ void load(int y, const BasebandLine (&columns)[kCount],
                                       Complex<float>* out) const {
    const char* row = data_ + y * row_bytes_;
    if (integers_) {
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        const short2 z = __ldca(reinterpret_cast<const short2*>(row) + columns[k].place);
        out[k] = {static_cast<float>(z.x), static_cast<float>(z.y)};
      }
    } else {
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        const float2 z = __ldca(reinterpret_cast<const float2*>(row) + columns[k].place);
        out[k] = {z.x, z.y};
      }
    }
    if (gaps_ == nullptr) return;
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      const float real = decode(out[k], no_data_).real;
      if ((__ldca(gaps_ + (y * gaps_pitch_ + columns[k].place)) != 0) | (real != real)) out[k] = {};
    }
  }

  /// Starts all the samples on their way from memory, whose wait is longer than a strip's step.
  __device__ __forceinline__ void prefetch() const {
    constexpr int kLineBytes = 128;
    const int bytes = integers_ ? 4 : 8;
    const int last = across_.highest - across_.lowest;
    BlockTeam{}.spread(down_.highest - down_.lowest + 1, last * bytes / kLineBytes + 2, [&](int y, int line) {
      subpix::cuda::prefetch<2>(data_ + (down_.lowest + y) * row_bytes_ + across_.lowest * bytes +
                                min(line * kLineBytes, last * bytes));
    });
  }

 private:
  /// Lines are counted from the corner of the image's area.
  struct Axis {
    int first;
    int lowest;  ///< This and the next bound the lines that may be read.
    int highest;
    float from_origin;  ///< How far the first line lies from the carrier's origin.

    __device__ __forceinline__ Axis(Index start, Index length, Index held_start, Index held, Index origin)
        : first(start - held_start),
          lowest(clamped<int>(first, 0, held - 1)),
          highest(clamped<int>(first + length - 1, 0, held - 1)),
          from_origin(static_cast<float>(static_cast<int>(start - origin))) {}

    /// `phase` is in cycles.
    __device__ __forceinline__ BasebandLine line(int k, float phase, float gain) const {
      const int place = min(max(first + k, lowest), highest);
      BasebandLine out{static_cast<unsigned>(place)};
      __sincosf(-kTwoPi * phase, &out.turn.imag, &out.turn.real);
      out.turn = (place == first + k ? gain : 0) * out.turn;
      return out;
    }
  };

  const char* data_;
  Index row_bytes_;
  const std::uint8_t* gaps_;  ///< It is null if the area is whole.
  int gaps_pitch_;
  float no_data_;
  bool integers_;
  float scale_;
  Axis down_;
  Axis across_;
  float per_row_;
  float half_rate_;
  float per_col_;
};

}  // namespace subpix::offsets::cuda
