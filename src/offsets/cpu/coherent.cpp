// The loops over a window's pixels that refine_coherent() leaves to a device. A lane takes a column.
#include <algorithm>
#include <utility>

#include "offsets/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "offsets/cpu/coherent.cpp"
#include <hwy/foreach_target.h>

#include "dsp/cpu/fft-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using offsets::CoherentWorkspace;
using offsets::kCoherentTaps;
using offsets::kPartsPerSide;
using offsets::part_edge;

class CoherentPixels {
 public:
  CoherentPixels(const offsets::CoherentTask& task, const offsets::cpu::Samples& secondary,
                 Buffer<float>& memory)
      : secondary_(secondary),
        rows_(static_cast<int>(task.size.rows)),
        cols_(static_cast<int>(task.size.cols)),
        pitch_(round_up(cols_, kLanes)) {
    const Size wide = offsets::coherent_pattern(task).area.size();
    // Rows are interpolated across in pairs, so one more may be read.
    const Size loaded{std::max<Index>(wide.rows, rows_ + kCoherentTaps),
                      round_up(std::max(wide.cols, pitch_ + kCoherentTaps), kLanes)};
    const Index longest = round_up(std::max(loaded.rows, loaded.cols), kLanes);
    const Index products =
        std::max(2 * kProducts * rows_ * pitch_, round_up(std::max(wide.rows, wide.cols) * cols_, kLanes));
    // A row that begins off a vector's edge overruns with zeros, so each plane has a vector to spare.
    float* next = memory.reserve(2 * (loaded.area() + rows_ * pitch_ + 2 * kLanes) +
                                 4 * (longest + loaded.rows * kLanes) + products +
                                 (kPartsPerSide * kSums + 1) * pitch_);
    const auto take = [&](Index count) { return std::exchange(next, next + count); };
    loaded_ = {take(loaded.area() + kLanes), take(loaded.area() + kLanes), loaded.cols};
    pattern_ = {take(rows_ * pitch_ + kLanes), take(rows_ * pitch_ + kLanes), pitch_};
    row_turns_ = {take(longest), take(longest), 0};
    col_turns_ = {take(longest), take(longest), 0};
    moved_ = {take(4 * loaded.rows * kLanes), nullptr, 2 * kLanes};
    moved_.imag = moved_.real + kLanes;
    products_ = take(products);
    columns_ = next;
  }

  void load_pattern(const offsets::DeformKernel& kernel, const offsets::CoherentTask& task,
                    const offsets::cpu::Samples& reference) {
    const offsets::Baseband pattern = offsets::coherent_pattern(task);
    const bool rigid = task.gradient == Gradient{};
    demodulate(reference, pattern, rigid ? pattern_ : loaded_);
    for (int part = 0; part < (rigid ? 0 : 2); ++part) {
      offsets::deform_coherent(SerialTeam{}, kernel, task,
                               {part == 0 ? loaded_.real : loaded_.imag, loaded_.pitch, pattern.area},
                               part == 0 ? pattern_.real : pattern_.imag, pitch_, products_);
    }
  }

  /// Keeps the pattern's products with the secondary and its slopes, and makes the sums that no fringe
  /// changes.
  HWY_NOINLINE void move(const offsets::Baseband& chip, const CoherentWorkspace& w) {
    demodulate(secondary_, chip, loaded_);
    for (Index x = 0; x < cols_; x += kLanes) {
      interpolate_across(x, w);
      for (int band = 0; band < kPartsPerSide; ++band) multiply_band(x, band, w);
    }
  }

  HWY_NOINLINE void gather_looks(CoherentWorkspace& w) const {
    const Size look = offsets::look_size({rows_, cols_});
    const Strip<float> line = col_turns_;
    for (Index top = 0, first = 0; top < rows_; top += look.rows, first += offsets::FringeWorkspace::kPitch) {
      for (Index x = 0; x < cols_; x += kLanes) {
        ComplexVec<float> sum{zero(), zero()};
        for (Index y = top; y < std::min<Index>(top + look.rows, rows_); ++y)
          sum = sum + products(x).get(kProducts * y);
        line.from_column(x).put(0, sum);
      }
      for (Index start = 0; start < look.cols; ++start) {
        for (Index x = start, k = first; x < cols_; x += look.cols, ++k) {
          w.fringe.looks[0][k] += line.real[x];
          w.fringe.looks[1][k] += line.imag[x];
        }
      }
    }
  }

  HWY_NOINLINE void sum_parts(dsp::Vector frequency, CoherentWorkspace& w) const {
    fill_phasors(rows_, row_turns_, [=](Index y) { return -frequency.down * static_cast<float>(y); });
    fill_phasors(cols_, col_turns_, [=](Index x) { return -frequency.across * static_cast<float>(x); });
    for (Index x = 0; x < cols_; x += kLanes) {
      for (int band = 0; band < kPartsPerSide; ++band) {
        ComplexVec<float> sums[kProducts];
        for (ComplexVec<float>& sum : sums) sum = {zero(), zero()};
        for (int y = part_edge(rows_, band); y < part_edge(rows_, band + 1); ++y) {
          const ComplexVec<float> turn{splat(row_turns_.real[y]), splat(row_turns_.imag[y])};
#pragma GCC unroll 3
          for (int k = 0; k < kProducts; ++k) sums[k] = sums[k] + products(x).get(kProducts * y + k) * turn;
        }
        for (int k = 0; k < kProducts; ++k) pairs(band, x).put(k, sums[k] * col_turns_.from_column(x).get(0));
      }
    }
    for (int part = 0; part < offsets::kParts; ++part) {
      const int left = part_edge(cols_, part % kPartsPerSide);
      const int right = part_edge(cols_, part % kPartsPerSide + 1);
      for (int k = 0; k < kSums; ++k) {
        const float* row = columns_ + (part / kPartsPerSide * kSums + k) * pitch_;
        Vec sum = zero();
        for (Index x = left; x < right; x += kLanes)
          sum = hn::Add(sum, hn::IfThenElseZero(first_lanes(right - x), load(row + x)));
        w.sums[part][k] = total(sum);
      }
    }
  }

 private:
  static constexpr int kSums = offsets::CoherentSums::kFloats;
  static constexpr int kProducts = 3;

  /// The products of a vector's width of columns. Each row of the window takes kProducts rows.
  [[nodiscard]] Strip<float> products(Index x) const {
    float* first = products_ + 2 * kProducts * rows_ * x;
    return {first, first + kLanes, 2 * kLanes};
  }
  /// A band's column sums, two to a row.
  [[nodiscard]] Strip<float> pairs(int band, Index x) const {
    float* first = columns_ + band * kSums * pitch_ + x;
    return {first, first + pitch_, 2 * pitch_};
  }

  HWY_NOINLINE void demodulate(const offsets::cpu::Samples& image, const offsets::Baseband& wanted,
                               const Strip<float> out) const {
    const Rect area = wanted.area;
    const Rect held = overlap(area, image.area());
    if (held != area) {
      std::fill_n(out.real, area.rows * out.pitch, 0.0F);
      std::fill_n(out.imag, area.rows * out.pitch, 0.0F);
      if (held.empty()) return;
    }
    fill_phasors(held.rows, row_turns_, [&](Index y) { return -wanted.carrier.row_phase(held.row + y); });
    fill_phasors(held.cols, col_turns_, [&](Index x) { return -wanted.carrier.col_phase(held.col + x); });
    const Strip<float> from{image.real.at(held.row, held.col), image.imag.at(held.row, held.col),
                            image.real.pitch};
    const Strip<float> to = out.from_column((held.row - area.row) * out.pitch + held.col - area.col);
    const Strip<float> col_turns = col_turns_;
    for (Index y = 0; y < held.rows; ++y) {
      const ComplexVec<float> turn{splat(wanted.scale * row_turns_.real[y]),
                                   splat(wanted.scale * row_turns_.imag[y])};
      prefetch(from.real + (y + kRowsAhead) * from.pitch, held.cols + kMaxLanes);
      prefetch(from.imag + (y + kRowsAhead) * from.pitch, held.cols + kMaxLanes);
      for (Index x = 0; x < held.cols; x += kLanes) {
        const ComplexVec<float> sample =
            from.from_column(x).get(y) * (turn * col_turns.from_column(x).get(0));
        to.from_column(x).put(y, select<float>(first_lanes(held.cols - x), sample, {zero(), zero()}));
      }
    }
  }

  /// Two rows share each load of a weight.
  HWY_INLINE void interpolate_across(Index x, const CoherentWorkspace& w) const {
    const Strip<float> chip = loaded_.from_column(x);
    const Strip<float> out = moved_;
    for (Index y = 0, end = rows_ + kCoherentTaps - 1; y < end; y += 2) {
      ComplexVec<float> sums[4];
      for (ComplexVec<float>& sum : sums) sum = {zero(), zero()};
#pragma GCC unroll 2
      for (int tap = 0; tap < kCoherentTaps; ++tap) {
        const Vec value = splat(w.value[1][tap]);
        const Vec slope = splat(w.slope[1][tap]);
#pragma GCC unroll 2
        for (int k = 0; k < 4; k += 2) {
          const ComplexVec<float> sample = chip.from_column(tap).get(y + k / 2);
          sums[k] = plus(sums[k], value, sample);
          sums[k + 1] = plus(sums[k + 1], slope, sample);
        }
      }
      for (int k = 0; k < 4; ++k) out.put(2 * y + k, sums[k]);
    }
  }

  HWY_INLINE void multiply_band(Index x, int band, const CoherentWorkspace& w) const {
    const auto dot = [](ComplexVec<float> a, ComplexVec<float> b, Vec sum)
                         HWY_ATTR { return hn::MulAdd(a.real, b.real, hn::MulAdd(a.imag, b.imag, sum)); };
    const Strip<float> out = products(x);
    const Strip<float> pattern = pattern_.from_column(x);
    const Strip<float> moved{moved_.real, moved_.real + kLanes, 2 * kLanes};
    const ComplexVec<float> none{zero(), zero()};
    ComplexVec<float> s_slope[]{none, none};
    Vec powers[]{zero(), zero(), zero(), zero(), zero()};
    for (Index y = part_edge(rows_, band), end = part_edge(rows_, band + 1); y < end; ++y) {
      ComplexVec<float> s = none;
      ComplexVec<float> down = none;
      ComplexVec<float> across = none;
#pragma GCC unroll 4
      for (int tap = 0; tap < kCoherentTaps; ++tap) {
        const Vec value = splat(w.value[0][tap]);
        const ComplexVec<float> sample = moved.get(2 * (y + tap));
        s = plus(s, value, sample);
        down = plus(down, splat(w.slope[0][tap]), sample);
        across = plus(across, value, moved.get(2 * (y + tap) + 1));
      }
      const ComplexVec<float> t = pattern.get(y);
      out.put(kProducts * y, times_conjugate(t, s));
      out.put(kProducts * y + 1, times_conjugate(t, down));
      out.put(kProducts * y + 2, times_conjugate(t, across));
      s_slope[0] = s_slope[0] + times_conjugate(s, down);
      s_slope[1] = s_slope[1] + times_conjugate(s, across);
      powers[0] = dot(t, t, powers[0]);
      powers[1] = dot(s, s, powers[1]);
      powers[2] = dot(down, down, powers[2]);
      powers[3] = dot(across, across, powers[3]);
      powers[4] = dot(down, across, powers[4]);
    }
    const Strip<float> sums = pairs(band, x);
    for (int k = 0; k < 2; ++k) sums.put(kProducts + k, s_slope[k]);
    for (int k = 0; k < 5; ++k) store(powers[k], sums.real + (kSums - 5 + k) * pitch_);
  }

  const offsets::cpu::Samples& secondary_;
  int rows_;
  int cols_;
  Index pitch_;
  Strip<float> loaded_{};  ///< The chip, or a pattern that is yet to be deformed.
  Strip<float> pattern_{};
  Strip<float> row_turns_{};
  Strip<float> col_turns_{};
  Strip<float>
      moved_{};  ///< Some columns of the chip, interpolated across: a row of values, then their slopes.
  float* products_ = nullptr;
  float* columns_ = nullptr;  ///< The sums down each column, as [row of parts][sum][column].
};

HWY_FLATTEN void correlate_coherently(const offsets::CoherentKernels& kernels,
                                      const offsets::CoherentTask& task,
                                      const offsets::cpu::Samples& reference,
                                      const offsets::cpu::Samples& secondary, Buffer<float>& scratch,
                                      CoherentWorkspace& w, offsets::Evidence& out) {
  CoherentPixels pixels(task, secondary, scratch);
  pixels.load_pattern(kernels.deform, task, reference);
  offsets::refine_coherent(SerialTeam{}, kernels, task, pixels, w, out);
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::offsets::cpu {

void run_coherent(const CoherentKernels& kernels, const CoherentTask& task, const Samples& reference,
                  const Samples& secondary, Buffer<float>& scratch, CoherentWorkspace& w, Evidence& out) {
  SUBPIX_DISPATCH(correlate_coherently)(kernels, task, reference, secondary, scratch, w, out);
}

}  // namespace subpix::offsets::cpu
#endif
