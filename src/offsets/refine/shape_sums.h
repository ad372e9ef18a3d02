// One evaluation of a window under a trial shape: the sums from which shape.h takes a step.
#pragma once

#include <array>
#include <cmath>

#include "offsets/refine/deform.h"
#include "offsets/refine/workspace.h"

namespace subpix::offsets {

/// The second-order part of a motion: what multiplies y y, y x and x x, in pixels for each square pixel.
struct Bend {
  dsp::Vector rows;
  dsp::Vector mixed;
  dsp::Vector cols;
};

constexpr Gradient gradient_of(dsp::Vector per_row, dsp::Vector per_col) {
  return {per_row.down, per_col.down, per_row.across, per_col.across};
}

/// The motion within a window, in pixels from the middle of the search.
struct Shape {
  dsp::Vector at;  ///< The motion of the centre.
  Gradient gradient;
  Bend bend{};

  /// The motion of the place that lies this many pixels from the window's centre.
  [[nodiscard]] constexpr dsp::Vector motion(dsp::Vector place) const {
    return at + change_over(gradient, place) +
           place.down * (place.down * bend.rows + place.across * bend.mixed) +
           place.across * place.across * bend.cols;
  }
};

/// A window that is to be fitted on one side of a step in the motion, with no search.
struct SideStart {
  Window window;
  Shape shape;      ///< The motion that the side is expected to have.
  float sign;       ///< The sign of the side's correlation.
  float tolerance;  ///< A pixel belongs to the side if it moves with it to within this many pixels.
};

/// A shape is a sum of terms: 1, y and x if it is affine, and also y y, y x and x x if it is quadratic.
inline constexpr int kAffineTerms = 3;
inline constexpr int kQuadraticTerms = 6;

/// Interpolates a fine plane. The weights are polynomials in t, the distance from the middle of the taps.
/// Taps that mirror each other share their even powers, and have opposite odd ones.
struct ShapeKernel {
  static constexpr int kTaps = 6;
  static constexpr int kBefore = kTaps / 2 - 1;  // This many taps precede the sample that a position follows.
  static constexpr int kTerms = 6;               // This many terms fit the weights to 1e-4.

  /// The coefficients of each of the first taps, by the power of t.
  float value[kTaps / 2][kTerms];
  float slope[kTaps / 2][kTerms - 1];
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
  /// The same place, counted from -1 to 1 across the window.
  [[nodiscard]] constexpr dsp::Vector unit_place(int y, int x) const {
    return {place(y, x).down * (1 / centre.down), place(y, x).across * (1 / centre.across)};
  }
};

/// Both images at one place of a window. Slopes are for each pixel. All is zero if either image lacks it.
struct ShapeSample {
  float weight;  ///< The root of the sample's weight in the fit.
  float pattern;
  dsp::Vector pattern_slope;
  float chip;
  dsp::Vector chip_slope;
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

/// Gives each sample a weight, and notes how badly it fits, from which the next weights are made.
struct RobustWeights {
  static constexpr float kWorstMisfit = 12;

  const float* roots = nullptr;  ///< The roots of the weights, or null if all samples count alike.
  float* misfits = nullptr;      ///< Each sample's squared residual, over the most that it should have.
  int pitch = 0;
  ShapeLevels levels{};
  float noise = 0;      ///< The most that noise adds to a squared residual.
  float tolerance = 0;  ///< A sample still fits if it moves this many pixels otherwise than the shape says.

  /// The most squared residual that a sample with this slope should have.
  [[nodiscard]] constexpr float allowance(dsp::Vector pattern_slope) const {
    const dsp::Vector change = tolerance * levels.gain * levels.pattern_scale * pattern_slope;
    return noise + dot(change, change);
  }

  /// Notes the misfit of the sample at (y, x), and returns the root of its weight.
  SUBPIX_HD float weigh(const ShapeSample& sample, int y, int x) const {
    const float residual = (sample.chip - levels.chip_level) * levels.chip_scale -
                           levels.gain * (sample.pattern - levels.pattern_mean) * levels.pattern_scale;
    const float misfit = lesser(residual * residual / allowance(sample.pattern_slope), kWorstMisfit);
    // A missing sample is marked by a misfit just below zero.
    misfits[y * pitch + x] = sample.weight > 0 ? misfit : -1e-6F;
    return sample.weight * roots[y * pitch + x];
  }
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
  RobustWeights robust{};
  bool rough = false;  ///< The chip is taken at the nearest half pixel, and has no slope.

  /// The reference's slope at a place that is counted in half pixels.
  [[nodiscard]] SUBPIX_HD dsp::Vector pattern_slope(int y, int x) const {
    const float* own = pattern.fine + Index{y} * pattern.fine_pitch + x;
    const auto slope = [&](int step) {
      return (8 * (own[step] - own[-step]) - (own[2 * step] - own[-2 * step])) * (1.0F / 6);
    };
    return {slope(pattern.fine_pitch), slope(1)};
  }

  /// The sample at (y, x) of the lattice, with its weight.
  [[nodiscard]] SUBPIX_HD ShapeSample weighed(int y, int x) const {
    ShapeSample sample = at(y, x);
    if (robust.roots != nullptr) sample.weight = robust.weigh(sample, y, x);
    return sample;
  }

  /// The sample at (y, x) of the lattice, with a weight of 1 or 0. The CPU has a twin of this function that
  /// takes a lane for each sample.
  [[nodiscard]] SUBPIX_HD ShapeSample at(int y, int x) const {
    const dsp::Vector place = lattice.place(y, x);
    const auto moved = [&](const Shape& by) { return lattice.centre + place + by.motion(place); };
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

    ShapeSample out{1, pattern.fine[Index{y} * pattern.fine_pitch + x], pattern_slope(y, x), 0, {}};

    const dsp::Vector position = 2 * moved(shape);
    if (rough) {
      out.chip = chip.fine[index(floor(position + dsp::Vector{0.5F, 0.5F}), chip.fine_pitch)];
    } else {
      interpolate(chip.fine + index(floor(position), chip.fine_pitch), position - floor(position), out);
    }
    const float all = pixels + out.pattern + out.pattern_slope.down + out.pattern_slope.across + out.chip;
    return all == all ? out : ShapeSample{};
  }

  /// Sets the chip and its slope, at this fraction of a half pixel beyond `middle`.
  SUBPIX_HD void interpolate(const float* middle, dsp::Vector fraction, ShapeSample& out) const {
    constexpr int kTaps = ShapeKernel::kTaps;
    float weights[2][kTaps]{};
    float slopes[2][kTaps]{};
    SUBPIX_UNROLL
    for (int k = 0; k < kTaps; ++k) {
      const int axis = k % 2;
      const int tap = k / 2;
      const float t = (axis == 0 ? fraction.down : fraction.across) - 0.5F;
      const float tt = t * t;
      const float* value = kernel.value[tap];
      const float* slope = kernel.slope[tap];
      const float even = value[0] + tt * (value[2] + tt * value[4]);
      const float odd = value[1] + tt * (value[3] + tt * value[5]);
      const float even_slope = slope[0] + tt * (slope[2] + tt * slope[4]);
      const float odd_slope = slope[1] + tt * slope[3];
      weights[axis][tap] = even + t * odd;
      weights[axis][kTaps - 1 - tap] = even - t * odd;
      slopes[axis][tap] = t * odd_slope + even_slope;
      slopes[axis][kTaps - 1 - tap] = t * odd_slope - even_slope;
    }
    // The taps are taken about one of them, or a pedestal would swamp the slopes in rounding.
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
  }
};

/// What the refiner reads. `sum_parts.sum<kTerms>(window, products, out)` sums products(sample) over the
/// weighed samples of a ShapedWindow. It sets `out.parts`, and the moments in `out.all` that this many terms
/// need. It is a call of the whole team.
template <class SumParts>
struct ShapeInputs {
  const ShapeKernel& kernel;
  Planes reference;
  Planes secondary;
  SumParts sum_parts{};

  [[nodiscard]] constexpr ShapedWindow under(const Setup& setup, const Window& window, const Shape& shape,
                                             const Shape& anchor) const {
    return {kernel,
            ShapeLattice(setup),
            {reference, window.row, window.col},
            {secondary, Index{window.row} + window.shift_down, Index{window.col} + window.shift_across},
            shape,
            anchor};
  }
};

/// The sums of one evaluation. With Z the pattern's slope, J the chip's and r the residual, a step solves
/// sum(Z J') step = -sum(Z r). Z shares no noise with J, so noise slows no step and biases no result.
///
/// After the first six come the pulls, which sum Z r for each term, and the stiffnesses, which sum Z J for
/// each moment. A moment is the product of two terms, in which y and x run from -1 to 1 across the window.
/// Terms and moments are both numbered by degree, and then by the power of x. What a rigid window needs comes
/// first, and is also kept for each part. What an affine one needs comes next.
struct ShapeSums {
  static constexpr int kCount = 0;
  static constexpr int kPattern = 1;
  static constexpr int kResidual = 2;
  static constexpr int kPatternSquares = 3;
  static constexpr int kCross = 4;  // This sums the pattern times the residual.
  static constexpr int kResidualSquares = 5;
  static constexpr int kPull = 6;
  static constexpr int kStiffness = 8;
  static constexpr int kProducts = 11;
  static constexpr int kMost = 63;
  using Products = std::array<float, kProducts>;
  using Sums = std::array<float, kMost>;

  /// A sum beyond the first kProducts is that of one of them, times powers of y and x.
  struct Moment {
    int product;
    int y;
    int x;
  };

  Products parts[kParts];
  Sums all;

  static constexpr int moments(int terms) { return terms == 1 ? 1 : (terms == kAffineTerms ? 6 : 15); }
  static constexpr int count(int terms) { return 6 + 2 * terms + 3 * moments(terms); }
  static constexpr int degree(int term) { return term == 0 ? 0 : (term < kAffineTerms ? 1 : 2); }
  static constexpr int moment(int first, int second) {
    return first + second + degree(first) * degree(second);
  }
  static constexpr int pull_index(int term) {
    return term == 0 ? kPull : (term < kAffineTerms ? 9 : 24) + 2 * term;
  }
  static constexpr int stiffness_index(int moment) {
    return moment == 0 ? kStiffness : (moment < 6 ? 12 : 18) + 3 * moment;
  }

  static constexpr Moment moment_at(int index) {
    const int first = index < count(kAffineTerms) ? 1 : kAffineTerms;
    const int first_moment = index < count(kAffineTerms) ? 1 : moments(kAffineTerms);
    const bool is_pull = index < stiffness_index(first_moment);
    const int place = index - (is_pull ? pull_index(first) : stiffness_index(first_moment));
    const int number = is_pull ? first + place / 2 : first_moment + place / 3;
    const int degree = number < 3 ? 1 : (number < 6 ? 2 : (number < 10 ? 3 : 4));
    const int x = number - degree * (degree + 1) / 2;
    return {is_pull ? kPull + place % 2 : kStiffness + place % 3, degree - x, x};
  }

  template <std::size_t kSize>
  static constexpr dsp::Vector pull(const std::array<float, kSize>& sums, int term) {
    return {sums[pull_index(term)], sums[pull_index(term) + 1]};
  }
  template <std::size_t kSize>
  static constexpr dsp::Symmetric stiffness(const std::array<float, kSize>& sums, int moment) {
    const int first = stiffness_index(moment);
    return {sums[first], sums[first + 1], sums[first + 2]};
  }
  /// An entry of the normal equations, whose unknowns are (down, across) for each term.
  static constexpr float normal_entry(const Sums& sums, int i, int j) {
    return sums[stiffness_index(moment(i / 2, j / 2)) + (i % 2 != j % 2 ? 2 : i % 2)];
  }
};
static_assert(ShapeSums::count(kQuadraticTerms) == ShapeSums::kMost);

/// Sums the products over the window, with the moments that this many terms need.
template <int kTerms, class Team, class SumParts, class Products>
SUBPIX_HD void sum_products(const Team& team, SumParts sum_parts, const ShapedWindow& window,
                            Products products, ShapeSums& sums) {
  sum_parts.template sum<kTerms>(window, products, sums);
  team.each(ShapeSums::kProducts, [&](int i) {
    float sum = 0;
    for (const ShapeSums::Products& part : sums.parts) sum += part[i];
    sums.all[i] = sum;
  });
}

/// Turns a slope of the reference into the slope that the same ground has in the secondary.
struct SlopeMap {
  dsp::Vector down;
  dsp::Vector across;

  constexpr explicit SlopeMap(const Gradient& g)
      : down(1 / area_ratio(g) * dsp::Vector{1 + g.across_per_col, -g.across_per_row}),
        across(1 / area_ratio(g) * dsp::Vector{-g.down_per_col, 1 + g.down_per_row}) {}

  constexpr dsp::Vector operator()(dsp::Vector slope) const { return {dot(down, slope), dot(across, slope)}; }
};

/// Sums the window under its shape.
template <int kTerms, class Team, class SumParts>
SUBPIX_HD void sum_under_shape(const Team& team, SumParts sum_parts, const ShapedWindow& window,
                               const ShapeLevels levels, ShapeSums& out) {
  const SlopeMap in_secondary(window.anchor.gradient);
  const auto products = [levels, in_secondary](const ShapeSample& sample) {
    const float weight = sample.weight;
    const float f = weight * (sample.pattern - levels.pattern_mean) * levels.pattern_scale;
    const float r = weight * (sample.chip - levels.chip_level) * levels.chip_scale - levels.gain * f;
    const dsp::Vector idle = in_secondary(weight * levels.mean_slope + f * levels.slope_per_value);
    const dsp::Vector z = weight * levels.pattern_scale * in_secondary(sample.pattern_slope) - idle;
    const dsp::Vector j = weight * levels.chip_scale * sample.chip_slope - levels.gain * idle;
    return ShapeSums::Products{weight * weight,
                               weight * f,
                               weight * r,
                               f * f,
                               f * r,
                               r * r,
                               z.down * r,
                               z.across * r,
                               z.down * j.down,
                               z.across * j.across,
                               (z.down * j.across + z.across * j.down) / 2};
  };
  sum_products<kTerms>(team, sum_parts, window, products, out);
}

}  // namespace subpix::offsets
