// The refiner of shapes on the CPU.
#include <numeric>

#include "offsets/cpu/kernels.h"
#include "offsets/refine/one_side.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "offsets/cpu/shape.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using offsets::ShapedWindow;
using offsets::ShapeKernel;

/// This many samples of a row are taken together. The parts of most windows are a multiple of this wide.
constexpr int kRun = 8;
constexpr hn::CappedTag<float, kRun> kTag;
using Lanes = hn::Vec<decltype(kTag)>;
constexpr int kWidth = hn::MaxLanes(kTag);

/// The fields of offsets::ShapeSample, each with a place for every sample of a run.
struct Run {
  float weight[kRun];
  float pattern[kRun];
  float pattern_slope[2][kRun];
  float chip[kRun];
  float chip_slope[2][kRun];
  float place[2][kRun];

  [[nodiscard]] offsets::ShapeSample at(int k) const {
    return {weight[k],
            pattern[k],
            {pattern_slope[0][k], pattern_slope[1][k]},
            chip[k],
            {chip_slope[0][k], chip_slope[1][k]},
            {place[0][k], place[1][k]}};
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
HWY_INLINE void in_step(Lanes rows, Lanes cols, Lanes steps, hn::Mask<decltype(kTag)> wanted, Visit visit) {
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
  const Lanes from_middle = hn::Sub(fraction, all(0.5F));
#pragma GCC unroll 6
  for (int tap = 0; tap < ShapeKernel::kTaps; ++tap) {
    Lanes slope = all(kernel.coefficient[ShapeKernel::kTerms - 1][tap]);
    Lanes value = hn::MulAdd(slope, from_middle, all(kernel.coefficient[ShapeKernel::kTerms - 2][tap]));
#pragma GCC unroll 6
    for (int term = ShapeKernel::kTerms - 3; term >= 0; --term) {
      slope = hn::MulAdd(slope, from_middle, value);
      value = hn::MulAdd(value, from_middle, all(kernel.coefficient[term][tap]));
    }
    out.value[tap] = value;
    out.slope[tap] = slope;
  }
}

/// Computes ShapedWindow::at() for `count` samples from (y, x), into `out` from place `k`. Lanes beyond them
/// are zero.
template <int kStride>
HWY_INLINE void fetch(const ShapedWindow& window, int y, int x, int count, Run& out, int k) {
  const Lanes lane = hn::Iota(kTag, 0);
  const auto wanted = hn::Lt(lane, all(static_cast<float>(count)));
  const dsp::Vector first = window.lattice.place(y, x);
  const Lanes across = hn::MulAdd(lane, all(kStride / 2.0F), all(first.across));
  const auto moved = [&](const offsets::Shape& by, Lanes(&position)[2]) HWY_ATTR {
    const dsp::Vector base = window.lattice.centre + dsp::Vector{first.down, 0} + by.motion({first.down, 0});
    const dsp::Vector slope =
        dsp::Vector{by.gradient.down_per_col, 1 + by.gradient.across_per_col} + first.down * by.bend.mixed;
    const auto along = [&](float value, float rise, float bend) HWY_ATTR {
      return hn::MulAdd(across, hn::MulAdd(across, all(bend), all(rise)), all(value));
    };
    position[0] = along(base.down, slope.down, by.bend.cols.down);
    position[1] = along(base.across, slope.across, by.bend.cols.across);
  };

  const offsets::PlanesFrom& pattern = window.pattern;
  const offsets::PlanesFrom& chip = window.chip;
  const float* above = pattern.coarse + Index{y * kStride / 2} * pattern.coarse_pitch + x * kStride / 2;
  Lanes pixels = hn::LoadU(kTag, above);
  if constexpr (kStride == 1) {
    const float* below = above + y % 2 * pattern.coarse_pitch;
    const bool odd = x % 2 == 1;
    pixels = hn::Add(hn::Add(doubled(above, odd), doubled(above + x % 2, !odd)),
                     hn::Add(doubled(below, odd), doubled(below + x % 2, !odd)));
  }
  // The anchor is placed in half pixels, in which the lanes keep step at either stride.
  Lanes position[2];
  moved(window.anchor, position);
  const Lanes steps = hn::Mul(lane, all(kStride));
  const auto halves = [](Lanes at) HWY_ATTR { return hn::Floor(hn::Add(at, at)); };
  in_step(hn::Floor(position[0]), halves(position[1]), steps, wanted,
          [&](Index row, Index half, auto lanes) HWY_ATTR {
            const float* corner = chip.coarse + row * chip.coarse_pitch + (half >> 1);
            Lanes gaps = all(0);
            for (const float* pixel :
                 {corner, corner + 1, corner + chip.coarse_pitch, corner + chip.coarse_pitch + 1}) {
              const Lanes values = kStride == 2 ? hn::LoadU(kTag, pixel) : doubled(pixel, (half & 1) == 1);
              gaps = hn::Add(gaps, hn::IfThenElseZero(hn::IsNaN(values), all(1)));
            }
            pixels = hn::IfThenElse(hn::And(lanes, hn::Gt(gaps, all(1))), all(kNan), pixels);
          });

  const float* own = pattern.fine + Index{y * kStride} * pattern.fine_pitch + x * kStride;
  const auto slope = [&](int step) HWY_ATTR {
    const Lanes near = hn::Sub(strided<kStride>(own + step), strided<kStride>(own - step));
    const Lanes far = hn::Sub(strided<kStride>(own + 2 * step), strided<kStride>(own - 2 * step));
    return hn::Mul(hn::MulSub(all(8), near, far), all(1.0F / 6));
  };
  const Lanes pattern_value = strided<kStride>(own);
  const Lanes pattern_slope[]{slope(pattern.fine_pitch), slope(1)};

  moved(window.shape, position);
  const Lanes whole[]{halves(position[0]), halves(position[1])};
  Weights weights[2];
  for (int axis = 0; axis < 2; ++axis)
    weigh(window.kernel, hn::MulSub(all(2), position[axis], whole[axis]), weights[axis]);
  Lanes chip_value = all(0);
  Lanes chip_slope[]{all(0), all(0)};
  in_step(whole[0], whole[1], steps, wanted, [&](Index row, Index col, auto lanes) HWY_ATTR {
    const float* middle = chip.fine + row * chip.fine_pitch + col;
    const Lanes level = strided<kStride>(middle);
    Lanes sums[]{all(0), all(0), all(0)};
    for (int i = 0; i < ShapeKernel::kTaps; ++i) {
      const float* taps = middle + (i - ShapeKernel::kBefore) * chip.fine_pitch - ShapeKernel::kBefore;
      Lanes value = all(0);
      Lanes rise = all(0);
#pragma GCC unroll 6
      for (int j = 0; j < ShapeKernel::kTaps; ++j) {
        const Lanes tap = hn::Sub(strided<kStride>(taps + j), level);
        value = hn::MulAdd(weights[1].value[j], tap, value);
        rise = hn::MulAdd(weights[1].slope[j], tap, rise);
      }
      sums[0] = hn::MulAdd(weights[0].value[i], value, sums[0]);
      sums[1] = hn::MulAdd(weights[0].slope[i], value, sums[1]);
      sums[2] = hn::MulAdd(weights[0].value[i], rise, sums[2]);
    }
    chip_value = hn::IfThenElse(lanes, hn::Add(sums[0], level), chip_value);
    for (int axis = 0; axis < 2; ++axis)
      chip_slope[axis] = hn::IfThenElse(lanes, hn::Add(sums[axis + 1], sums[axis + 1]), chip_slope[axis]);
  });

  const Lanes everything = hn::Add(hn::Add(pixels, pattern_value),
                                   hn::Add(hn::Add(pattern_slope[0], pattern_slope[1]), chip_value));
  const auto present = hn::AndNot(hn::IsNaN(everything), wanted);
  const auto put = [&](Lanes value, float* to)
                       HWY_ATTR { hn::StoreU(hn::IfThenElseZero(present, value), kTag, to + k); };
  put(all(1), out.weight);
  put(pattern_value, out.pattern);
  put(chip_value, out.chip);
  for (int axis = 0; axis < 2; ++axis) {
    put(pattern_slope[axis], out.pattern_slope[axis]);
    put(chip_slope[axis], out.chip_slope[axis]);
  }
  put(all(first.down), out.place[0]);
  put(across, out.place[1]);
}

HWY_NOINLINE void fetch_run(const ShapedWindow& window, int y, int x, int count, Run& out) {
  if (kWidth < kRun) out = {};
  for (int k = 0; k < lesser(count, kRun); k += kWidth) {
    if (window.lattice.stride == 1) {
      fetch<1>(window, y, x + k, count - k, out, k);
    } else {
      fetch<2>(window, y, x + k, count - k, out, k);
    }
  }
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

/// Sums each part a run at a time. The terms are plain arithmetic, which the compiler spreads over a run's
/// samples.
struct SumPartsByRun {
  template <class Terms>
  void operator()(const ShapedWindow& window, Terms terms, offsets::ShapeSums::Sums* out) const {
    constexpr std::size_t kSums = std::tuple_size_v<decltype(terms({}))>;
    for (int index = 0; index < offsets::kParts; ++index) {
      const Rect part = window.lattice.part(index);
      float lanes[kSums][kRun]{};
      for (auto y = static_cast<int>(part.row); y < part.end_row(); ++y) {
        for (auto x = static_cast<int>(part.col); x < part.end_col(); x += kRun) {
          Run run;
          fetch_run(window, y, x, static_cast<int>(part.end_col()) - x, run);
#pragma GCC unroll 1
          for (int k = 0; k < kRun; ++k) {
            const std::array<float, kSums> own = terms(run.at(k));
            SUBPIX_FLAT
            for (std::size_t i = 0; i < kSums; ++i) lanes[i][k] += own[i];
          }
        }
      }
      for (std::size_t i = 0; i < kSums; ++i)
        out[index][i] = std::accumulate(lanes[i], lanes[i] + kRun, 0.0F);
    }
  }
};

// Flattening draws the shared code into this function, and so into its instruction set.
HWY_FLATTEN void fit_window_shape(const offsets::Setup& setup, const offsets::Window& window,
                                  const offsets::Search& search, const ShapeKernel& kernel,
                                  const offsets::Planes& reference, const offsets::Planes& secondary,
                                  offsets::FitWorkspace& w, offsets::Evidence& out) {
  offsets::refine_shape(SerialTeam{}, setup, window, search,
                        offsets::ShapeInputs<SumPartsByRun>{kernel, reference, secondary}, w, out);
}

HWY_FLATTEN void fit_window_side(const offsets::Setup& setup, const offsets::SideStart& side,
                                 const ShapeKernel& kernel, const offsets::Planes& reference,
                                 const offsets::Planes& secondary, float* scratch, offsets::Outcome& out) {
  offsets::SideWorkspace w{};
  offsets::fit_one_side(SerialTeam{}, setup, side,
                        offsets::ShapeInputs<SumPartsByRun>{kernel, reference, secondary}, scratch, w, out);
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

void offsets::cpu::run_shape(const Setup& setup, const Window& window, const Search& search,
                             const ShapeKernel& kernel, const Planes& reference, const Planes& secondary,
                             FitWorkspace& w, Evidence& out) {
  SUBPIX_DISPATCH(fit_window_shape)(setup, window, search, kernel, reference, secondary, w, out);
}

offsets::Outcome offsets::cpu::run_one_side(const Setup& setup, const SideStart& side,
                                            const ShapeKernel& kernel, const Planes& reference,
                                            const Planes& secondary, Buffer<float>& scratch) {
  Outcome out;
  SUBPIX_DISPATCH(fit_window_side)
  (setup, side, kernel, reference, secondary, scratch.reserve(one_side_floats(setup.window)), out);
  return out;
}

}  // namespace subpix
#endif
