// One look at a window under a trial shape: the sums from which shape.h takes a step.
#pragma once

#include <array>
#include <cmath>

#include "offsets/deform.h"
#include "offsets/workspace.h"

namespace subpix::offsets {

/// Reference pixel p, counted from the window's centre, lies at p + at + gradient p from the search's middle.
struct Shape {
  dsp::Vector at;
  Gradient gradient;
};

/// Interpolates a fine plane, with its slopes.
struct ShapeKernel {
  static constexpr int kTaps = 6;
  static constexpr int kPitch = 8;    // a whole vector; the last two weights are zero
  static constexpr int kPhases = 32;  // the slope carries a value the rest of the way

  float value[kPhases + 1][kPitch];
  float slope[kPhases + 1][kPitch];
};

[[nodiscard]] ShapeKernel shape_kernel(const dsp::SignalModel& model);

/// A value, and its slopes for each sample.
struct Sloped {
  float value;
  dsp::Vector slope;
};

/// Applies two phases of the kernel to the taps from `corner`. The CPU has a twin of this in vectors.
struct TapByTap {
  SUBPIX_HD Sloped operator()(const ShapeKernel& kernel, int down, int across, const float* corner,
                              Index pitch) const {
    Sloped out{};
    SUBPIX_FLAT
    for (int i = 0; i < ShapeKernel::kTaps; ++i) {
      float value = 0;
      float slope = 0;
      SUBPIX_FLAT
      for (int j = 0; j < ShapeKernel::kTaps; ++j) {
        value += kernel.value[across][j] * corner[i * pitch + j];
        slope += kernel.slope[across][j] * corner[i * pitch + j];
      }
      out.value += kernel.value[down][i] * value;
      out.slope.down += kernel.slope[down][i] * value;
      out.slope.across += kernel.value[down][i] * slope;
    }
    return out;
  }
};

template <class Interpolate>
struct ShapeInputs {
  const ShapeKernel& kernel;
  Planes reference;
  Planes secondary;
  Interpolate interpolate{};
};

/// Where a window's samples lie. A modulus is sampled at every half pixel, or it would alias.
struct ShapeLattice {
  int stride;  ///< Half pixels between samples.
  int rows;
  int cols;
  dsp::Vector centre;  ///< Pixels from the window's corner.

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
  /// Pixels from the window's centre.
  [[nodiscard]] constexpr dsp::Vector place(int y, int x) const {
    return {static_cast<float>(y * stride) / 2 - centre.down,
            static_cast<float>(x * stride) / 2 - centre.across};
  }
};

/// The window's own samples and their slopes, in pixels. They are NaN where a pixel is missing.
class PatternSamples {
 public:
  SUBPIX_HD PatternSamples(const Planes& planes, const Window& window, int stride)
      : coarse_(planes.coarse.at(window.row, window.col)),
        fine_(planes.fine.at(2 * Index{window.row}, 2 * Index{window.col})),
        coarse_pitch_(planes.coarse.pitch),
        fine_pitch_(planes.fine.pitch),
        stride_(stride) {}

  [[nodiscard]] SUBPIX_HD Sloped at(int y, int x) const {
    y *= stride_;
    x *= stride_;
    const float* own = fine_ + y * fine_pitch_ + x;
    const auto slope = [&](Index step) {
      return (8 * (own[step] - own[-step]) - (own[2 * step] - own[-2 * step])) * (1.0F / 6);
    };
    const float* pixel = coarse_ + y / 2 * coarse_pitch_ + x / 2;
    const float* below = pixel + y % 2 * coarse_pitch_;
    const float gaps = stride_ == 2 ? *pixel : pixel[0] + pixel[x % 2] + below[0] + below[x % 2];
    return {*own + 0 * gaps, {slope(fine_pitch_), slope(1)}};
  }

 private:
  const float* coarse_;
  const float* fine_;
  Index coarse_pitch_;
  Index fine_pitch_;
  int stride_;
};

/// The secondary's samples beneath the window. Positions count pixels from the corner of the window, as moved
/// to the middle of its search.
template <class Interpolate>
class ChipSamples {
 public:
  SUBPIX_HD ChipSamples(const ShapeInputs<Interpolate>& inputs, const Window& window)
      : inputs_(inputs),
        coarse_(inputs.secondary.coarse.at(Index{window.row} + window.shift_down,
                                           Index{window.col} + window.shift_across)),
        fine_(inputs.secondary.fine.at(2 * (Index{window.row} + window.shift_down),
                                       2 * (Index{window.col} + window.shift_across))) {}

  /// Whether the four pixels around a position are all there.
  [[nodiscard]] SUBPIX_HD bool has(dsp::Vector position) const {
    const Index pitch = inputs_.secondary.coarse.pitch;
    const float* pixel = coarse_ + static_cast<int>(std::floor(position.down)) * pitch +
                         static_cast<int>(std::floor(position.across));
    const float all = pixel[0] + pixel[1] + pixel[pitch] + pixel[pitch + 1];
    return all == all;
  }

  [[nodiscard]] SUBPIX_HD float nearest(dsp::Vector position) const {
    return fine_[static_cast<int>(std::rint(2 * position.down)) * inputs_.secondary.fine.pitch +
                 static_cast<int>(std::rint(2 * position.across))];
  }

  /// The slopes are for each pixel.
  [[nodiscard]] SUBPIX_HD Sloped at(dsp::Vector position) const {
    constexpr float kPhases = ShapeKernel::kPhases;
    constexpr int kBefore = ShapeKernel::kTaps / 2 - 1;
    const dsp::Vector whole{std::floor(2 * position.down), std::floor(2 * position.across)};
    const dsp::Vector fraction = 2 * position - whole;
    const dsp::Vector phase{std::rint(kPhases * fraction.down), std::rint(kPhases * fraction.across)};
    const Index pitch = inputs_.secondary.fine.pitch;
    const Sloped near = inputs_.interpolate(
        inputs_.kernel, static_cast<int>(phase.down), static_cast<int>(phase.across),
        fine_ + (static_cast<int>(whole.down) - kBefore) * pitch + (static_cast<int>(whole.across) - kBefore),
        pitch);
    return {near.value + dot(near.slope, fraction - 1 / kPhases * phase), 2 * near.slope};
  }

 private:
  const ShapeInputs<Interpolate>& inputs_;
  const float* coarse_;
  const float* fine_;
};

/// How samples are scaled and paired in a look. The pattern f is taken about its mean and to unit variance,
/// and the chip g about `chip_level`, times `chip_scale`. The residual is then g - gain f.
struct Levels {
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

/// The sums of one look. With Z the pattern's slope, J the chip's and r the residual, a step solves
/// sum(Z J') step = -sum(Z r). Z shares no noise with J, so noise slows no step and biases no result.
struct Look {
  /// The products of 1, y and x, where y and x run from -1 to 1 across the window.
  static constexpr int kMoments = 6;
  static constexpr int kCount = 0;
  static constexpr int kPattern = 1;
  static constexpr int kResidual = 2;
  static constexpr int kPatternSquares = 3;
  static constexpr int kCross = 4;  // of the pattern and the residual
  static constexpr int kResidualSquares = 5;
  static constexpr int kPull = 6;                   // Z r down and across, for each of 1, y and x
  static constexpr int kStiffness = kPull + 2 * 3;  // Z J down, across and mixed, for each moment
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

/// Sums the window under `shape`. The samples that take part are those present under `anchor`: if they
/// followed the shape, a whole row could come and go at each step, and the steps would never settle.
template <class Team, class Interpolate>
SUBPIX_HD void look(const Team& team, const ShapeLattice lattice, const PatternSamples pattern,
                    const ChipSamples<Interpolate> chip, const Shape shape, const Shape anchor,
                    const Levels levels, Look& out) {
  using Sample = std::array<float, 9>;
  const auto fetch = [&](int y, int x) {
    const dsp::Vector place = lattice.place(y, x);
    const auto moved = [&](const Shape& by) {
      return lattice.centre + by.at + (place + change_over(by.gradient, place));
    };
    const Sloped f = pattern.at(y, x);
    if (!(f.value == f.value && chip.has(moved(anchor)))) return Sample{};
    const Sloped g = chip.at(moved(shape));
    if (const float all = f.slope.down + f.slope.across + g.value; all != all) return Sample{};
    return Sample{1,           f.value,      f.slope.down,   f.slope.across,
                  g.value,     g.slope.down, g.slope.across, place.down,
                  place.across};
  };
  const dsp::Vector per_pixel{1 / lattice.centre.down, 1 / lattice.centre.across};
  const auto terms = [levels, per_pixel](const Sample& sample) {
    const float weight = sample[0];
    const float f = weight * (sample[1] - levels.pattern_mean) * levels.pattern_scale;
    const float r = weight * (sample[4] - levels.chip_level) * levels.chip_scale - levels.gain * f;
    const dsp::Vector idle = weight * levels.mean_slope + f * levels.slope_per_value;
    const dsp::Vector z = levels.pattern_scale * dsp::Vector{sample[2], sample[3]} - idle;
    const dsp::Vector j = levels.chip_scale * dsp::Vector{sample[5], sample[6]} - levels.gain * idle;
    const float y = sample[7] * per_pixel.down;
    const float x = sample[8] * per_pixel.across;
    const float moments[Look::kMoments]{1, y, x, y * y, y * x, x * x};
    std::array<float, Look::kSums> sums{weight, f, r, f * f, f * r, r * r};
    SUBPIX_FLAT
    for (int k = 0; k < 3; ++k) {
      sums[Look::kPull + 2 * k] = z.down * r * moments[k];
      sums[Look::kPull + 2 * k + 1] = z.across * r * moments[k];
    }
    SUBPIX_FLAT
    for (int k = 0; k < Look::kMoments; ++k) {
      sums[Look::kStiffness + 3 * k] = z.down * j.down * moments[k];
      sums[Look::kStiffness + 3 * k + 1] = z.across * j.across * moments[k];
      sums[Look::kStiffness + 3 * k + 2] = (z.down * j.across + z.across * j.down) / 2 * moments[k];
    }
    return sums;
  };
  team.sum_areas(
      kParts, [&](int k) { return lattice.part(k); }, fetch, terms, out.parts);
  add_parts(team, out.parts, out.all);
}

}  // namespace subpix::offsets
