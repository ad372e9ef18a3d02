// Samples a window under a shape, a lane for each sample. This file is compiled once for each instruction
// set.
#if defined(SUBPIX_OFFSETS_CPU_SAMPLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SUBPIX_OFFSETS_CPU_SAMPLER_INL_H
#undef SUBPIX_OFFSETS_CPU_SAMPLER_INL_H
#else
#define SUBPIX_OFFSETS_CPU_SAMPLER_INL_H
#endif

#include "core/cpu/simd-inl.h"
#include "core/rect.h"
#include "dsp/cpu/patch.h"
#include "offsets/cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE::shapes {

using offsets::ShapedWindow;
using offsets::ShapeKernel;

/// This many samples of a row are taken together.
inline constexpr int kRun = 8;
inline constexpr hn::CappedTag<float, kRun> kTag;
using Lanes = hn::Vec<decltype(kTag)>;
using LaneMask = hn::Mask<decltype(kTag)>;
inline constexpr int kWidth = hn::MaxLanes(kTag);

/// The fields of offsets::ShapeSample, each with a place for every sample of a run.
struct Run {
  float weight[kRun];
  float pattern[kRun];
  float pattern_slope[2][kRun];
  float chip[kRun];
  float chip_slope[2][kRun];

  [[nodiscard]] offsets::ShapeSample at(int k) const {
    return {weight[k],
            pattern[k],
            {pattern_slope[0][k], pattern_slope[1][k]},
            chip[k],
            {chip_slope[0][k], chip_slope[1][k]}};
  }
};

HWY_INLINE Lanes all(float value) {
  return hn::Set(kTag, value);
}

/// Loads every sample from `first`, or every other one.
template <int kStride>
HWY_INLINE Lanes strided(const float* first) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kStride == 2)
    return hn::ConcatEven(kTag, hn::LoadU(kTag, first + kWidth), hn::LoadU(kTag, first));
#endif
  return hn::LoadU(kTag, first);
}

/// Loads each pixel from `first` twice, to match a run of half pixels. The run begins on a pixel, or half a
/// pixel `after` one.
HWY_INLINE Lanes doubled(const float* first, bool after) {
  const auto halves = hn::ShiftRight<1>(hn::Iota(hn::RebindToSigned<decltype(kTag)>(), after ? 1 : 0));
#if HWY_TARGET == HWY_SCALAR
  return all(first[hn::GetLane(halves)]);
#else
  return hn::TableLookupLanes(hn::LoadU(kTag, first), hn::IndicesFromVec(kTag, halves));
#endif
}

/// Calls visit(row, col, lanes) until it has had every wanted lane. The lanes of one call have the same row,
/// and the column `col` plus their number times `step`, so they can share plain loads. Unless a window is
/// much deformed, one or two calls take them all.
template <class Visit>
HWY_INLINE void in_step(Lanes rows, Lanes cols, Lanes steps, LaneMask wanted, Visit visit) {
  const Lanes firsts = hn::Sub(cols, steps);
  float row[kWidth];
  float first[kWidth];
  hn::StoreU(rows, kTag, row);
  hn::StoreU(firsts, kTag, first);
  for (auto lane = hn::FindFirstTrue(kTag, wanted); lane >= 0; lane = hn::FindFirstTrue(kTag, wanted)) {
    const auto same = hn::And(hn::Eq(rows, all(row[lane])), hn::Eq(firsts, all(first[lane])));
    visit(static_cast<Index>(row[lane]), static_cast<Index>(first[lane]), same);
    wanted = hn::AndNot(same, wanted);
  }
}

struct Weights {
  Lanes value[ShapeKernel::kTaps];
  Lanes slope[ShapeKernel::kTaps];
};

HWY_INLINE void weigh(const ShapeKernel& kernel, Lanes fraction, Weights& out) {
  const Lanes t = hn::Sub(fraction, all(0.5F));
  const Lanes tt = hn::Mul(t, t);
  const auto in_squares = [&](const float* first) HWY_ATTR {
    return hn::MulAdd(hn::MulAdd(all(first[4]), tt, all(first[2])), tt, all(first[0]));
  };
#pragma GCC unroll 3
  for (int tap = 0; tap < ShapeKernel::kTaps / 2; ++tap) {
    const int mirrored = ShapeKernel::kTaps - 1 - tap;
    const Lanes even = in_squares(kernel.value[tap]);
    const Lanes odd = in_squares(kernel.value[tap] + 1);
    const Lanes even_slope = in_squares(kernel.slope[tap]);
    const Lanes odd_slope = hn::MulAdd(all(kernel.slope[tap][3]), tt, all(kernel.slope[tap][1]));
    out.value[tap] = hn::MulAdd(t, odd, even);
    out.value[mirrored] = hn::NegMulAdd(t, odd, even);
    out.slope[tap] = hn::MulAdd(t, odd_slope, even_slope);
    out.slope[mirrored] = hn::MulSub(t, odd_slope, even_slope);
  }
}

/// The half pixels of the secondary that a window's samples lie between under this shape, from the corner of
/// its chip.
inline Rect covered_by(const offsets::Shape& shape, dsp::Vector half) {
  auto terms = offsets::at_edges(shape, half);
  const dsp::Vector middle = 2 * (half + terms[0]);
  terms[1].down += half.down;
  terms[2].across += half.across;
  dsp::Vector reach{};
  for (const dsp::Vector term : std::span(terms).subspan(1))
    reach = reach + 2 * dsp::Vector{std::fabs(term.down), std::fabs(term.across)};
  const auto below = [](float at) { return static_cast<Index>(std::floor(at - 0.01F)); };
  const auto beyond = [](float at) { return static_cast<Index>(std::floor(at + 0.01F)) + 2; };
  return between(below(middle.down - reach.down), below(middle.across - reach.across),
                 beyond(middle.down + reach.down), beyond(middle.across + reach.across));
}

/// Computes ShapedWindow::weighed() for runs of one window's samples. It keeps copies of both images, in
/// which the samples of a run lie side by side.
class Sampler {
 public:
  /// The fit begins with this gradient.
  Sampler(const offsets::Setup& setup, const offsets::Window& window, const Gradient& gradient,
          const offsets::Planes& secondary, offsets::cpu::ShapeBuffers& buffers)
      : corner_{Index{window.row} + window.shift_down, Index{window.col} + window.shift_across},
        reach_(offsets::doubled(offsets::shape_reach(setup, window, gradient))),
        secondary_(secondary),
        buffers_(buffers) {}

  /// Call this before fetching from a window with a new shape.
  HWY_NOINLINE void prepare(const ShapedWindow& window) {
    const ShapeLattice& lattice = window.lattice;
    if (pattern_ == nullptr) lattice.stride == 1 ? copy_pattern<1>(window) : copy_pattern<2>(window);
    const Rect needed =
        grown(hull(covered_by(window.shape, lattice.centre), covered_by(window.anchor, lattice.centre)),
              ShapeKernel::kBefore, ShapeKernel::kBefore);
    // A pixel to spare serves the later steps of most fits.
    if (!contains(held_, needed)) copy_chip(grown(needed, 2, 2), lattice.stride);
  }

  /// Fetches the run that begins at (y, x). Samples beyond the row's end are zero.
  HWY_NOINLINE void fetch(const ShapedWindow& window, int y, int x, Run& out) const {
    const int count = window.lattice.cols - x;
    if (kWidth < kRun) out = {};
    for (int k = 0; k < lesser(count, kRun); k += kWidth)
      window.lattice.stride == 1 ? fetch<1>(window, y, x + k, out, k) : fetch<2>(window, y, x + k, out, k);
    if (window.robust.roots == nullptr) return;
    const offsets::RobustWeights weights = window.robust;
    const auto weigh_run = [&](auto samples) HWY_ATTR {
      SerialTeam{}.each(1, samples,
                        [&](int /*row*/, int k) { out.weight[k] = weights.weigh(out.at(k), y, x + k); });
    };
    // The compiler gives each sample a lane if it knows their number.
    if (count < kRun) return weigh_run(count);
    weigh_run(std::integral_constant<int, kRun>{});
  }

 private:
  using ShapeLattice = offsets::ShapeLattice;

  /// Lanes that are out of step may load this many floats before or after the chip's copy.
  static constexpr Index kOverrun = 8 * kRun;

  /// Copies each sample's value and slopes. The value is NaN if the pattern lacks the sample.
  template <int kStride>
  HWY_INLINE void copy_pattern(const ShapedWindow& window) {
    const ShapeLattice& lattice = window.lattice;
    const offsets::PlanesFrom& pattern = window.pattern;
    pattern_cols_ = round_up(lattice.cols, kRun);
    pattern_ = buffers_.pattern.reserve(3 * pattern_cols_ * lattice.rows);
    for (int y = 0; y < lattice.rows; ++y) {
      for (int x = 0; x < lattice.cols; x += kWidth) {
        const float* above = pattern.coarse + Index{y * kStride / 2} * pattern.coarse_pitch + x * kStride / 2;
        Lanes pixels = hn::LoadU(kTag, above);
        if constexpr (kStride == 1) {
          const float* below = above + y % 2 * pattern.coarse_pitch;
          const bool odd = x % 2 == 1;
          pixels = hn::Add(hn::Add(doubled(above, odd), doubled(above + x % 2, !odd)),
                           hn::Add(doubled(below, odd), doubled(below + x % 2, !odd)));
        }
        const float* own = pattern.fine + Index{y * kStride} * pattern.fine_pitch + x * kStride;
        const auto slope = [&](int step) HWY_ATTR {
          const Lanes near = hn::Sub(strided<kStride>(own + step), strided<kStride>(own - step));
          const Lanes far = hn::Sub(strided<kStride>(own + 2 * step), strided<kStride>(own - 2 * step));
          return hn::Mul(hn::MulSub(all(8), near, far), all(1.0F / 6));
        };
        const Lanes down = slope(pattern.fine_pitch);
        const Lanes across = slope(1);
        const LaneMask present =
            hn::AndNot(hn::IsNaN(hn::Add(pixels, hn::Add(down, across))), hn::FirstN(kTag, lattice.cols - x));
        float* to = pattern_ + 3 * pattern_cols_ * y + x;
        hn::StoreU(hn::IfThenElse(present, strided<kStride>(own), all(kNan)), kTag, to);
        hn::StoreU(down, kTag, to + pattern_cols_);
        hn::StoreU(across, kTag, to + 2 * pattern_cols_);
      }
    }
  }

  /// Copies these half pixels of the secondary. If samples are a whole pixel apart, a row's odd columns
  /// follow all its even ones. They are taken about their level, or a pedestal would swamp the slopes in
  /// rounding.
  HWY_INLINE void copy_chip(const Rect& wanted, int stride) {
    const Plane<float>& fine = secondary_.fine;
    const Rect area = overlap(moved(wanted, 2 * corner_.row, 2 * corner_.col), reach_);
    held_ = moved(area, -2 * corner_.row, -2 * corner_.col);
    const Rect pixels =
        between(area.row >> 1, area.col >> 1, (area.end_row() + 1) >> 1, (area.end_col() + 1) >> 1);
    const dsp::cpu::Mean mean = dsp::cpu::mean(secondary_.coarse, pixels);
    gapless_ = mean.count == pixels.area();
    level_ = mean.count > 0 ? mean.value : 0;
    chip_pitch_ = round_up(area.cols, 2 * kRun);
    chip_ = buffers_.chip.reserve(area.rows * chip_pitch_ + 2 * kOverrun) + kOverrun;
    const Lanes level = all(level_);
    for (Index y = 0; y < area.rows; ++y) {
      const float* from = fine.at(area.row + y, area.col);
      float* to = chip_ + y * chip_pitch_;
      for (Index x = 0; x < area.cols; x += stride * kWidth) {
        if (stride == 1) {
          hn::StoreU(hn::Sub(strided<1>(from + x), level), kTag, to + x);
        } else {
          hn::StoreU(hn::Sub(strided<2>(from + x), level), kTag, to + x / 2);
          hn::StoreU(hn::Sub(strided<2>(from + x + 1), level), kTag, to + (chip_pitch_ + x) / 2);
        }
      }
    }
  }

  /// Where a run begins in the chip's copy, if its first sample lies at this half pixel.
  template <int kStride>
  [[nodiscard]] HWY_INLINE const float* chip_at(Index row, Index col) const {
    col -= held_.col;
    return chip_ + (row - held_.row) * chip_pitch_ +
           (kStride == 1 ? col : (col & 1) * (chip_pitch_ / 2) + (col >> 1));
  }

  /// Computes ShapedWindow::interpolate() for the wanted lanes, whose positions are in half pixels.
  template <int kStride>
  HWY_INLINE void interpolate(const ShapeKernel& kernel, const Lanes (&position)[2], Lanes steps,
                              LaneMask wanted, Lanes (&out)[3]) const {
    const Lanes whole[]{hn::Floor(position[0]), hn::Floor(position[1])};
    Weights weights[2];
    for (int axis = 0; axis < 2; ++axis) weigh(kernel, hn::Sub(position[axis], whole[axis]), weights[axis]);
    in_step(whole[0], whole[1], steps, wanted, [&](Index row, Index col, LaneMask lanes) HWY_ATTR {
      const float* taps[]{chip_at<kStride>(row - ShapeKernel::kBefore, col - ShapeKernel::kBefore),
                          chip_at<kStride>(row - ShapeKernel::kBefore, col - ShapeKernel::kBefore + 1)};
      Lanes sums[]{all(0), all(0), all(0)};
#pragma GCC unroll 6
      for (int i = 0; i < ShapeKernel::kTaps; ++i) {
        Lanes value = all(0);
        Lanes rise = all(0);
#pragma GCC unroll 6
        for (int j = 0; j < ShapeKernel::kTaps; ++j) {
          const Lanes tap = hn::LoadU(kTag, taps[j % 2] + i * chip_pitch_ + j / 2 * (2 / kStride));
          value = hn::MulAdd(weights[1].value[j], tap, value);
          rise = hn::MulAdd(weights[1].slope[j], tap, rise);
        }
        sums[0] = hn::MulAdd(weights[0].value[i], value, sums[0]);
        sums[1] = hn::MulAdd(weights[0].slope[i], value, sums[1]);
        sums[2] = hn::MulAdd(weights[0].value[i], rise, sums[2]);
      }
      for (int k = 0; k < 3; ++k) out[k] = hn::IfThenElse(lanes, sums[k], out[k]);
    });
  }

  /// The wanted lanes that have more than one gap among the four pixels around them.
  template <int kStride>
  [[nodiscard]] HWY_INLINE static LaneMask in_gaps(const offsets::PlanesFrom& chip,
                                                   const Lanes (&position)[2], Lanes steps, LaneMask wanted) {
    Lanes most = all(0);
    in_step(hn::Floor(hn::Mul(position[0], all(0.5F))), hn::Floor(position[1]), steps, wanted,
            [&](Index row, Index half, LaneMask lanes) HWY_ATTR {
              const float* corner = chip.coarse + row * chip.coarse_pitch + (half >> 1);
              Lanes gaps = all(0);
              for (const float* pixel :
                   {corner, corner + 1, corner + chip.coarse_pitch, corner + chip.coarse_pitch + 1}) {
                const Lanes values = kStride == 2 ? hn::LoadU(kTag, pixel) : doubled(pixel, (half & 1) == 1);
                gaps = hn::Add(gaps, hn::IfThenElseZero(hn::IsNaN(values), all(1)));
              }
              most = hn::IfThenElse(lanes, gaps, most);
            });
    return hn::Gt(most, all(1));
  }

  /// Fetches a vector of samples from (y, x), into `out` from place `k`.
  template <int kStride>
  HWY_INLINE void fetch(const ShapedWindow& window, int y, int x, Run& out, int k) const {
    const float* pattern = pattern_ + 3 * pattern_cols_ * y + x;
    const Lanes pattern_value = hn::LoadU(kTag, pattern);
    LaneMask wanted = hn::Not(hn::IsNaN(pattern_value));
    const Lanes steps = hn::Mul(hn::Iota(kTag, 0), all(kStride));
    const dsp::Vector first = window.lattice.place(y, x);
    const Lanes across = hn::MulAdd(steps, all(0.5F), all(first.across));
    // Positions are in half pixels, in which the lanes keep step at either stride.
    Lanes position[2];
    const auto move = [&](const offsets::Shape& by) HWY_ATTR {
      const dsp::Vector base =
          window.lattice.centre + dsp::Vector{first.down, 0} + by.at +
          first.down *
              (dsp::Vector{by.gradient.down_per_row, by.gradient.across_per_row} + first.down * by.bend.rows);
      const dsp::Vector slope =
          dsp::Vector{by.gradient.down_per_col, 1 + by.gradient.across_per_col} + first.down * by.bend.mixed;
      const auto along = [&](float value, float rise, float bend) HWY_ATTR {
        const Lanes pixels = hn::MulAdd(across, hn::MulAdd(across, all(bend), all(rise)), all(value));
        return hn::Add(pixels, pixels);
      };
      position[0] = along(base.down, slope.down, by.bend.cols.down);
      position[1] = along(base.across, slope.across, by.bend.cols.across);
    };
    if (!gapless_) {
      move(window.anchor);
      wanted = hn::AndNot(in_gaps<kStride>(window.chip, position, steps, wanted), wanted);
    }
    move(window.shape);
    Lanes chip[]{all(0), all(0), all(0)};
    if (window.rough) {
      const auto nearest = [](Lanes at) HWY_ATTR { return hn::Floor(hn::Add(at, all(0.5F))); };
      in_step(nearest(position[0]), nearest(position[1]), steps, wanted,
              [&](Index row, Index col, LaneMask lanes) HWY_ATTR {
                chip[0] = hn::IfThenElse(lanes, hn::LoadU(kTag, chip_at<kStride>(row, col)), chip[0]);
              });
    } else {
      interpolate<kStride>(window.kernel, position, steps, wanted, chip);
    }

    const LaneMask present = hn::AndNot(hn::IsNaN(chip[0]), wanted);
    const auto put = [&](Lanes value, float* to)
                         HWY_ATTR { hn::StoreU(hn::IfThenElseZero(present, value), kTag, to + k); };
    put(all(1), out.weight);
    put(pattern_value, out.pattern);
    put(hn::Add(chip[0], all(level_)), out.chip);
    for (int axis = 0; axis < 2; ++axis) {
      put(hn::LoadU(kTag, pattern + (axis + 1) * pattern_cols_), out.pattern_slope[axis]);
      put(hn::Add(chip[axis + 1], chip[axis + 1]), out.chip_slope[axis]);
    }
  }

  Pixel corner_;  ///< The window's corner, moved to the middle of its search.
  Rect reach_;    ///< The half pixels of the secondary that may be read.
  const offsets::Planes& secondary_;
  offsets::cpu::ShapeBuffers& buffers_;
  float* pattern_ = nullptr;
  Index pattern_cols_ = 0;
  float* chip_ = nullptr;
  Index chip_pitch_ = 0;
  Rect held_;  ///< The half pixels that the chip's copy holds, counted from the corner.
  float level_ = 0;
  bool gapless_ = false;
};

}  // namespace subpix::HWY_NAMESPACE::shapes
HWY_AFTER_NAMESPACE();

#endif
