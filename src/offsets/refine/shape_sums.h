// One evaluation of a window under a trial shape: the sums from which shape.h takes a step.
#pragma once

#include <array>
#include <cmath>

#include "offsets/refine/deform.h"
#include "offsets/refine/workspace.h"

namespace subpix::offsets {

/// Reference pixel p, counted from the window's centre, lies at p + at + gradient p from the search's middle.
struct Shape {
  dsp::Vector at;
  Gradient gradient;
};

/// Interpolates a fine plane. The weights are polynomials in the distance from the middle of the taps.
struct ShapeKernel {
  static constexpr int kTaps = 6;
  static constexpr int kBefore = kTaps / 2 - 1;  // This many taps precede the sample that a position follows.
  static constexpr int kTerms = 6;               // This many terms fit the weights to 1e-4.

  float coefficient[kTerms][kTaps];
};

[[nodiscard]] ShapeKernel shape_kernel(const dsp::SignalModel& model);

/// Where a window's samples lie. A modulus is sampled at every half pixel, or it would alias.
struct ShapeLattice {
  int stride;  ///< The distance between samples, in half pixels.
  int rows;
  int cols;
  dsp::Vector centre;  ///< The window's centre, in pixels from its corner.

  constexpr explicit ShapeLattice(const Setup& setup)
      : stride(setup.moduli ? 1 : 2),
        rows(static_cast<int>(2 * setup.window.rows - 2) / stride + 1),
        cols(static_cast<int>(2 * setup.window.cols - 2) / stride + 1),
        centre{static_cast<float>(setup.window.rows - 1) / 2, static_cast<float>(setup.window.cols - 1) / 2} {
  }

  [[nodiscard]] constexpr Rect part(int index) const {
    const int i = index / kPartsPerSide;
    const int j = index % kPartsPerSide;
    return between(i * rows / kPartsPerSide, j * cols / kPartsPerSide, (i + 1) * rows / kPartsPerSide,
                   (j + 1) * cols / kPartsPerSide);
  }
  /// Where a sample lies, in pixels from the window's centre.
  [[nodiscard]] constexpr dsp::Vector place(int y, int x) const {
    return {static_cast<float>(y * stride) / 2 - centre.down,
            static_cast<float>(x * stride) / 2 - centre.across};
  }
};

/// Both images at one place of a window. Slopes are for each pixel. All is zero if either image lacks it.
struct ShapeSample {
  float weight;
  float pattern;
  dsp::Vector pattern_slope;
  float chip;
  dsp::Vector chip_slope;
  dsp::Vector place;  ///< The place, in pixels from the window's centre.
};

/// Both planes of an image, addressed from one of its pixels.
struct PlanesFrom {
  const float* coarse;
  const float* fine;
  int coarse_pitch;
  int fine_pitch;

  constexpr PlanesFrom(const Planes& planes, Index row, Index col)
      : coarse(planes.coarse.at(row, col)),
        fine(planes.fine.at(2 * row, 2 * col)),
        coarse_pitch(static_cast<int>(planes.coarse.pitch)),
        fine_pitch(static_cast<int>(planes.fine.pitch)) {}
};

/// A window's samples under a shape. Those that take part are the ones present under `anchor`: if they
/// followed the shape, a whole row could come and go at each step, and the steps would never settle.
struct ShapedWindow {
  const ShapeKernel& kernel;
  ShapeLattice lattice;
  PlanesFrom pattern;  ///< The reference, addressed from the window's corner.
  PlanesFrom chip;     ///< The secondary, addressed from that corner moved to the middle of the search.
  Shape shape;
  Shape anchor;

  /// The sample at (y, x) of the lattice. The CPU has a twin of this function that takes a lane for each
  /// sample.
  [[nodiscard]] SUBPIX_HD ShapeSample at(int y, int x) const {
    const dsp::Vector place = lattice.place(y, x);
    const auto moved = [&](const Shape& by) {
      return lattice.centre + by.at + (place + change_over(by.gradient, place));
    };
    const auto floor = [](dsp::Vector v) { return dsp::Vector{std::floor(v.down), std::floor(v.across)}; };
    const auto index = [](dsp::Vector whole, Index pitch) {
      return static_cast<int>(whole.down) * pitch + static_cast<int>(whole.across);
    };

    // The pattern must have its pixels. The chip may lack one of the four around the sample, since a single
    // gap is bridged well, but not two, as along an edge.
    y *= lattice.stride;
    x *= lattice.stride;
    const float* above = pattern.coarse + Index{y / 2} * pattern.coarse_pitch + x / 2;
    const float* below = above + y % 2 * pattern.coarse_pitch;
    const float* around = chip.coarse + index(floor(moved(anchor)), chip.coarse_pitch);
    const auto gap = [](float pixel) { return pixel == pixel ? 0 : 1; };
    const int gaps =
        gap(around[0]) + gap(around[1]) + gap(around[chip.coarse_pitch]) + gap(around[chip.coarse_pitch + 1]);
    const float pixels = gaps > 1 ? kNan : above[0] + above[x % 2] + below[0] + below[x % 2];

    const float* own = pattern.fine + Index{y} * pattern.fine_pitch + x;
    const auto slope = [&](int step) {
      return (8 * (own[step] - own[-step]) - (own[2 * step] - own[-2 * step])) * (1.0F / 6);
    };
    ShapeSample out{1, *own, {slope(pattern.fine_pitch), slope(1)}, 0, {}, place};

    constexpr int kTaps = ShapeKernel::kTaps;
    const dsp::Vector position = 2 * moved(shape);
    const dsp::Vector fraction = position - floor(position);
    float weights[2][kTaps]{};
    float slopes[2][kTaps]{};
    SUBPIX_UNROLL
    for (int k = 0; k < 2 * kTaps; ++k) {
      const float from_middle = (k < kTaps ? fraction.down : fraction.across) - 0.5F;
      float& weight = weights[k / kTaps][k % kTaps];
      float& rise = slopes[k / kTaps][k % kTaps];
      SUBPIX_UNROLL
      for (int term = ShapeKernel::kTerms - 1; term >= 0; --term) {
        rise = rise * from_middle + weight;
        weight = weight * from_middle + kernel.coefficient[term][k % kTaps];
      }
    }
    // The taps are taken about one of them, or a pedestal would swamp the slopes in rounding.
    const float* middle = chip.fine + index(floor(position), chip.fine_pitch);
    SUBPIX_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      float value = 0;
      float rise = 0;
      SUBPIX_UNROLL
      for (int j = 0; j < kTaps; ++j) {
        const float tap =
            middle[(i - ShapeKernel::kBefore) * chip.fine_pitch + j - ShapeKernel::kBefore] - *middle;
        value += weights[1][j] * tap;
        rise += slopes[1][j] * tap;
      }
      out.chip += weights[0][i] * value;
      out.chip_slope = out.chip_slope + 2 * dsp::Vector{slopes[0][i] * value, weights[0][i] * rise};
    }
    out.chip += *middle;
    const float all = pixels + out.pattern + out.pattern_slope.down + out.pattern_slope.across + out.chip;
    return all == all ? out : ShapeSample{};
  }
};

/// What the refiner reads. `sum_parts(window, terms, out)` sets out[k] to the sums of terms(sample) over part
/// k of a ShapedWindow. It is a call of the whole team, and `terms` returns an array of floats.
template <class SumParts>
struct ShapeInputs {
  const ShapeKernel& kernel;
  Planes reference;
  Planes secondary;
  SumParts sum_parts{};
};

/// How samples are scaled and paired in an evaluation. The pattern f is taken about its mean and to unit
/// variance, and the chip g about `chip_level`, times `chip_scale`. The residual is then g - gain f.
struct ShapeLevels {
  float pattern_mean;
  float pattern_scale;
  /// The part of the pattern's slope that only changes its level, and the part that only changes its gain.
  /// Neither says anything of motion: a ramp looks the same wherever it is.
  dsp::Vector mean_slope;
  dsp::Vector slope_per_value;
  float chip_level;
  float chip_scale;
  float gain;
};

/// The sums of one evaluation. With Z the pattern's slope, J the chip's and r the residual, a step solves
/// sum(Z J') step = -sum(Z r). Z shares no noise with J, so noise slows no step and biases no result.
struct ShapeSums {
  /// The products of 1, y and x, where y and x run from -1 to 1 across the window.
  static constexpr int kMoments = 6;
  static constexpr int kCount = 0;
  static constexpr int kPattern = 1;
  static constexpr int kResidual = 2;
  static constexpr int kPatternSquares = 3;
  static constexpr int kCross = 4;  // This sums the pattern times the residual.
  static constexpr int kResidualSquares = 5;
  static constexpr int kPull = 6;                   // These sum Z r down and across, for each of 1, y and x.
  static constexpr int kStiffness = kPull + 2 * 3;  // These sum Z J down, across and mixed, for each moment.
  static constexpr int kSums = kStiffness + 3 * kMoments;

  std::array<float, kSums> parts[kParts];
  std::array<float, kSums> all;

  /// The moment that is the product of two of 1, y and x.
  static constexpr int moment(int i, int j) { return i == 0 || j == 0 ? i + j : i + j + 1; }

  static constexpr dsp::Vector pull(const std::array<float, kSums>& sums, int term) {
    return {sums[kPull + 2 * term], sums[kPull + 2 * term + 1]};
  }
  static constexpr dsp::Symmetric stiffness(const std::array<float, kSums>& sums, int moment) {
    return {sums[kStiffness + 3 * moment], sums[kStiffness + 3 * moment + 1],
            sums[kStiffness + 3 * moment + 2]};
  }
};

/// Adds the parts' sums, in a fixed order.
template <class Team, std::size_t kSums>
SUBPIX_HD void add_parts(const Team& team, const std::array<float, kSums>* parts,
                         std::array<float, kSums>& all) {
  team.each(kSums, [&](int i) {
    float sum = 0;
    for (int k = 0; k < kParts; ++k) sum += parts[k][i];
    all[i] = sum;
  });
}

/// Sums the window under its shape.
template <class Team, class SumParts>
SUBPIX_HD void sum_under_shape(const Team& team, SumParts sum_parts, const ShapedWindow& window,
                               const ShapeLevels levels, ShapeSums& out) {
  const dsp::Vector per_pixel{1 / window.lattice.centre.down, 1 / window.lattice.centre.across};
  const auto terms = [levels, per_pixel](const ShapeSample& sample) {
    const float weight = sample.weight;
    const float f = weight * (sample.pattern - levels.pattern_mean) * levels.pattern_scale;
    const float r = weight * (sample.chip - levels.chip_level) * levels.chip_scale - levels.gain * f;
    const dsp::Vector idle = weight * levels.mean_slope + f * levels.slope_per_value;
    const dsp::Vector z = levels.pattern_scale * sample.pattern_slope - idle;
    const dsp::Vector j = levels.chip_scale * sample.chip_slope - levels.gain * idle;
    const float y = sample.place.down * per_pixel.down;
    const float x = sample.place.across * per_pixel.across;
    const float moments[ShapeSums::kMoments]{1, y, x, y * y, y * x, x * x};
    std::array<float, ShapeSums::kSums> sums{weight, f, r, f * f, f * r, r * r};
    SUBPIX_FLAT
    for (int k = 0; k < 3; ++k) {
      sums[ShapeSums::kPull + 2 * k] = z.down * r * moments[k];
      sums[ShapeSums::kPull + 2 * k + 1] = z.across * r * moments[k];
    }
    SUBPIX_FLAT
    for (int k = 0; k < ShapeSums::kMoments; ++k) {
      sums[ShapeSums::kStiffness + 3 * k] = z.down * j.down * moments[k];
      sums[ShapeSums::kStiffness + 3 * k + 1] = z.across * j.across * moments[k];
      sums[ShapeSums::kStiffness + 3 * k + 2] = (z.down * j.across + z.across * j.down) / 2 * moments[k];
    }
    return sums;
  };
  sum_parts(window, terms, out.parts);
  add_parts(team, out.parts, out.all);
}

}  // namespace subpix::offsets
