// The refiner: fits a window's offset and the gradient of its motion by Gauss-Newton steps, on the pixels
// that both images have. It takes the windows that have gaps, and those whose rigid match shows deformation.
#pragma once

#include <cmath>

#include "offsets/refine/error_bar.h"
#include "offsets/refine/shape_sums.h"

namespace subpix::offsets {

/// The pixels by which a fit may move any corner of a window from where it began.
constexpr Index shape_allowance(const Setup& setup) {
  return 3 + (setup.with.shapes ? greater(setup.window.rows, setup.window.cols) / 8 : 0);
}

/// The pixels beyond its search area that the fit of a window may read, if it begins with this gradient.
SUBPIX_HD Size shape_margin(const Setup& setup, const Gradient& gradient) {
  constexpr Index kTapsAndWidth = 5;  // This covers the kernel's reach, and the evaluations around the peak.
  const dsp::Vector corners = corner_motion(gradient, setup.window);
  return {static_cast<Index>(corners.down) + shape_allowance(setup) + kTapsAndWidth,
          static_cast<Index>(corners.across) + shape_allowance(setup) + kTapsAndWidth};
}

/// A window's slopes read this many pixels around it.
inline constexpr Index kSlopeMargin = 1;

struct ShapeStart {
  Shape shape;
  float sign;        ///< The sign of the correlation.
  float chip_level;  ///< Roughly the secondary's level, which is removed so that sums hold at any brightness.
};

struct ShapeWorkspace {
  static constexpr int kLevelSums = 10;

  std::array<float, kLevelSums> level_parts[kParts];
  std::array<float, kLevelSums> level_sums;
  ShapeLevels levels;
  ShapeSums sums;
  Shape shape;
  Shape anchor;
  bool settled;
  float fall[3];  ///< How far the correlation falls 1.5 px from the peak: down, across and diagonally.
  Evidence evidence;
};

/// The variances and the correlation that one evaluation of a shape found.
struct ShapeMoments {
  float count;
  float pattern_mean;
  float residual_mean;
  float pattern;  ///< The pattern's summed squares about its mean.
  float chip;
  float gain;  ///< The gain that fits best.

  SUBPIX_HD ShapeMoments(const std::array<float, ShapeSums::kSums>& sums, float used_gain)
      : count(sums[ShapeSums::kCount]),
        pattern_mean(sums[ShapeSums::kPattern] / count),
        residual_mean(sums[ShapeSums::kResidual] / count),
        pattern(sums[ShapeSums::kPatternSquares] - pattern_mean * sums[ShapeSums::kPattern]) {
    const float cross = sums[ShapeSums::kCross] - pattern_mean * sums[ShapeSums::kResidual];
    const float residual = sums[ShapeSums::kResidualSquares] - residual_mean * sums[ShapeSums::kResidual];
    gain = used_gain + cross / pattern;
    chip = gain * gain * pattern + greater(residual - cross * cross / pattern, 0.0F);
  }

  [[nodiscard]] SUBPIX_HD float norm() const { return std::sqrt(pattern * chip); }
  [[nodiscard]] SUBPIX_HD float correlation() const { return gain * pattern / norm(); }
};

/// The normal equations of a step. The unknowns are (down, across) for each of 1, y and x, so all are pixels.
struct ShapeSystem {
  static constexpr int kMost = 6;

  int size;
  float lower[kMost][kMost];

  /// Computes Cholesky's factor, with `ridge` added for the gradient's unknowns. Returns false unless the
  /// matrix is positive definite.
  SUBPIX_HD bool factor(const ShapeSums& sums, int unknowns, float ridge) {
    size = unknowns;
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j <= i; ++j) {
        const dsp::Symmetric block = ShapeSums::stiffness(sums.all, ShapeSums::moment(i / 2, j / 2));
        float value = i % 2 != j % 2 ? block.mixed : (i % 2 == 0 ? block.down : block.across);
        value += i == j && i >= 2 ? ridge : 0;
        for (int k = 0; k < j; ++k) value -= lower[i][k] * lower[j][k];
        if (i == j && !(value > 0)) return false;
        lower[i][j] = i == j ? std::sqrt(value) : value / lower[j][j];
      }
    }
    return true;
  }

  SUBPIX_HD void solve(float (&x)[kMost]) const {
    for (int i = 0; i < size; ++i) {
      for (int k = 0; k < i; ++k) x[i] -= lower[i][k] * x[k];
      x[i] /= lower[i][i];
    }
    for (int i = size - 1; i >= 0; --i) {
      for (int k = i + 1; k < size; ++k) x[i] -= lower[k][i] * x[k];
      x[i] /= lower[i][i];
    }
    for (int i = size; i < kMost; ++i) x[i] = 0;
  }

  /// The trace of the inverse's block for the offset.
  [[nodiscard]] SUBPIX_HD float offset_variance() const {
    float down[kMost]{1, 0};
    float across[kMost]{0, 1};
    solve(down);
    solve(across);
    return down[0] + across[1];
  }
};

/// Finds the levels for the first evaluation.
template <class Team, class SumParts>
SUBPIX_HD void find_levels(const Team& team, SumParts sum_parts, const ShapedWindow& window,
                           const ShapeStart start, float pattern_level, ShapeWorkspace& w) {
  const auto terms = [pattern_level, start](const ShapeSample& sample) {
    const float f = sample.weight * (sample.pattern - pattern_level);
    const float g = sample.weight * (sample.chip - start.chip_level);
    const dsp::Vector z = sample.pattern_slope;
    return std::array<float, ShapeWorkspace::kLevelSums>{
        sample.weight, f, z.down, z.across, g, f * f, f * z.down, f * z.across, f * g, g * g};
  };
  sum_parts(window, terms, w.level_parts);
  add_parts(team, w.level_parts, w.level_sums);
  team.once([&] {
    const auto mean = [&](int i) { return w.level_sums[i] / w.level_sums[0]; };
    const auto with_pattern = [&](int i) { return mean(4 + i) - mean(1) * mean(i); };
    const float scale = 1 / std::sqrt(with_pattern(1));
    const float chip_scale = start.sign / std::sqrt(mean(9) - mean(4) * mean(4));
    w.levels = {pattern_level + mean(1),
                scale,
                scale * dsp::Vector{mean(2), mean(3)},
                scale * scale * dsp::Vector{with_pattern(2), with_pattern(3)},
                start.chip_level + mean(4),
                chip_scale,
                with_pattern(4) * scale * chip_scale};
  });
}

/// Writes down what the last evaluation says of the peak.
SUBPIX_HD void describe_peak(const ShapeLattice& lattice, const ShapeMoments& found, float sign,
                             ShapeWorkspace& w) {
  const float per_norm = 1 / found.norm();
  const float gain = w.levels.gain;
  Evidence& out = w.evidence;
  out.peak = {Status::measured,
              w.shape.at,
              lesser(found.correlation(), 1.0F),
              per_norm * ShapeSums::stiffness(w.sums.all, 0),
              sign,
              found.count / static_cast<float>(lattice.rows * lattice.cols)};
  out.wide = out.peak.curvature;
  out.gradient = w.shape.gradient;
  for (int k = 0; k < kParts; ++k) {
    const std::array<float, ShapeSums::kSums>& s = w.sums.parts[k];
    const auto about_means = [&](int product, int first, float first_mean, int second, float second_mean) {
      return s[product] - first_mean * s[second] -
             second_mean * (s[first] - first_mean * s[ShapeSums::kCount]);
    };
    const float f = found.pattern_mean;
    const float r = found.residual_mean;
    const float pattern =
        about_means(ShapeSums::kPatternSquares, ShapeSums::kPattern, f, ShapeSums::kPattern, f);
    const float cross = about_means(ShapeSums::kCross, ShapeSums::kPattern, f, ShapeSums::kResidual, r);
    const float residual =
        about_means(ShapeSums::kResidualSquares, ShapeSums::kResidual, r, ShapeSums::kResidual, r);
    out.energies[k] = {(gain * pattern + cross) * per_norm, pattern / found.pattern,
                       (gain * (gain * pattern + 2 * cross) + residual) / found.chip};
    // The shares count half pixels.
    out.shares[k] = {0, -0.5F * per_norm * ShapeSums::pull(s, 0),
                     0.25F * per_norm * ShapeSums::stiffness(s, 0)};
  }
}

/// Finds the step that the last evaluation calls for. Returns whether it is a true Newton step, and not a
/// damped one.
SUBPIX_HD bool solve_step(const Setup& setup, const ShapeLattice& lattice, const Gradient& prior,
                          const ShapeMoments& found, ShapeWorkspace& w, float (&step)[ShapeSystem::kMost]) {
  // The gradient is drawn toward the prior as if it scattered by this much, or by as much as it has shown.
  // So a window with one feature stays rigid, and one with many is free.
  constexpr float kUsualGradient = 0.003F;
  constexpr float kNoiseGrain = 4;  // A residual is taken to be correlated over this many pixels.
  constexpr int kMostDampings = 4;

  const Gradient& g = w.shape.gradient;
  const dsp::Vector half = lattice.centre;
  const dsp::Vector bent[]{
      half.down * dsp::Vector{g.down_per_row - prior.down_per_row, g.across_per_row - prior.across_per_row},
      half.across *
          dsp::Vector{g.down_per_col - prior.down_per_col, g.across_per_col - prior.across_per_col}};
  const float scatter = kUsualGradient * kUsualGradient * half.down * half.across +
                        (dot(bent[0], bent[0]) + dot(bent[1], bent[1])) / 4;
  const float correlation = found.correlation();
  const float pixels = found.count * static_cast<float>(lattice.stride * lattice.stride) / 4;
  const float ridge = greater(kNoiseGrain, setup.noise_grain) * (1 - correlation * correlation) /
                      (correlation * pixels) * found.norm() / scatter;
  for (int term = 0; term < 3; ++term) {
    const dsp::Vector pull =
        ShapeSums::pull(w.sums.all, term) + (term > 0 ? ridge * bent[term - 1] : dsp::Vector{});
    step[2 * term] = -pull.down;
    step[2 * term + 1] = -pull.across;
  }

  const dsp::Symmetric rigid = ShapeSums::stiffness(w.sums.all, 0);
  ShapeSystem system{};
  float damping = 0;
  for (int k = 0; k < kMostDampings && rigid.positive(); ++k) {
    if (system.factor(w.sums, setup.with.shapes ? 6 : 2, ridge + damping)) {
      system.solve(step);
      const dsp::Symmetric inverse = rigid.inverse();
      w.evidence.extrapolation = system.offset_variance() / (inverse.down + inverse.across);
      return true;
    }
    damping = 4 * damping + (rigid.down + rigid.across) / 16;
  }
  // Away from the peak the surface is not concave, so the step just goes uphill.
  constexpr float kUphill = 0.3F;  // pixels
  const float scale = kUphill / dsp::longer({step[0], step[1]});
  for (int i = 0; i < ShapeSystem::kMost; ++i) step[i] = i < 2 ? scale * step[i] : 0;
  return false;
}

/// Takes one step from the last evaluation. Once it sets `w.settled`, `w.evidence` holds the result.
SUBPIX_HD void step_shape(const Setup& setup, const ShapeLattice& lattice, const ShapeStart& start,
                          int evaluations, ShapeWorkspace& w) {
  constexpr int kMostEvaluations = 12;
  // These limits are in pixels at the window's corners. A step leaves about a tenth of its own length still
  // to go.
  constexpr float kSettled = 0.02F;
  constexpr float kTolerable = 0.2F;
  constexpr float kAnchored = 0.15F;
  const float longest = setup.moduli ? 0.5F : 1;

  w.settled = true;
  const auto fail = [&](Status status) { w.evidence.peak = {status, {}, kNan, {}, 1, 0}; };
  const ShapeMoments found(w.sums.all, w.levels.gain);
  if (!(found.count >= kLeastPresent * static_cast<float>(lattice.rows * lattice.cols)))
    return fail(Status::no_data);
  if (!(found.correlation() > 0)) return fail(Status::no_peak);

  float step[ShapeSystem::kMost];
  const bool concave = solve_step(setup, lattice, start.shape.gradient, found, w, step);
  const float length = greater(std::fabs(step[0]) + std::fabs(step[2]) + std::fabs(step[4]),
                               std::fabs(step[1]) + std::fabs(step[3]) + std::fabs(step[5]));
  if (!(length + std::fabs(step[1] + step[3] + step[5]) < kInfinity)) return fail(Status::no_peak);
  const float share = length > longest ? longest / length : 1;
  const dsp::Vector per_pixel{share / lattice.centre.down, share / lattice.centre.across};
  const Gradient& g = w.shape.gradient;
  w.shape = {w.shape.at + share * dsp::Vector{step[0], step[1]},
             {g.down_per_row + step[2] * per_pixel.down, g.down_per_col + step[4] * per_pixel.across,
              g.across_per_row + step[3] * per_pixel.down, g.across_per_col + step[5] * per_pixel.across}};

  const auto distance = [&](const Shape& from) {
    return longer(w.shape.at - from.at) + corner_change(from.gradient, w.shape.gradient, setup.window);
  };
  if (std::fabs(w.shape.at.down) > static_cast<float>(setup.search.rows) + longest ||
      std::fabs(w.shape.at.across) > static_cast<float>(setup.search.cols) + longest) {
    return fail(Status::edge);
  }
  if (distance(start.shape) > static_cast<float>(shape_allowance(setup))) return fail(Status::no_peak);
  if (concave && length < (evaluations < kMostEvaluations ? kSettled : kTolerable)) {
    if (std::fabs(w.shape.at.down) > static_cast<float>(setup.search.rows) ||
        std::fabs(w.shape.at.across) > static_cast<float>(setup.search.cols)) {
      return fail(Status::edge);
    }
    return describe_peak(lattice, found, start.sign, w);
  }
  if (evaluations == kMostEvaluations) return fail(Status::no_peak);

  w.settled = false;
  if (distance(w.anchor) > kAnchored) w.anchor = w.shape;
  ShapeLevels& levels = w.levels;
  levels.chip_level +=
      (found.residual_mean - (found.gain - levels.gain) * found.pattern_mean) / levels.chip_scale;
  levels.gain = found.gain;
}

/// Whether the fit is so uncertain that its summit may be a ripple of noise; see allow_for_ripples().
SUBPIX_HD bool may_be_ripple(const Setup& setup, const Refined& peak) {
  constexpr float kVariance = 0.003F;  // square pixels
  const dsp::Symmetric noise = noise_covariance(setup, peak);
  return greater(noise.down, noise.across) > kVariance;
}

/// Fits the shape, and leaves the result in `w.evidence`, all but its rival.
template <class Team, class SumParts>
SUBPIX_HD void fit_shape(const Team& team, const Setup& setup, const Window& window, const ShapeStart start,
                         float pattern_level, const ShapeInputs<SumParts>& inputs, ShapeWorkspace& w) {
  constexpr float kWide = 1.5F;  // pixels, as in wide_curvature()
  constexpr int kWideEvaluations = 6;

  const ShapeLattice lattice(setup);
  const auto under = [&](const Shape& shape, const Shape& anchor) {
    return ShapedWindow{
        inputs.kernel,
        lattice,
        {inputs.reference, window.row, window.col},
        {inputs.secondary, Index{window.row} + window.shift_down, Index{window.col} + window.shift_across},
        shape,
        anchor};
  };
  find_levels(team, inputs.sum_parts, under(start.shape, start.shape), start, pattern_level, w);
  team.once([&] {
    w.shape = w.anchor = start.shape;
    w.settled = false;
    w.fall[0] = w.fall[1] = w.fall[2] = 0;
  });
  // One loop takes the steps and then the evaluations around the peak, so that sum_under_shape() is compiled
  // once.
  for (int evaluations = 1, aside = 0;; ++evaluations) {
    const bool around = w.settled;
    if (around && (w.evidence.peak.status != Status::measured || !may_be_ripple(setup, w.evidence.peak)))
      return;
    if (aside == kWideEvaluations) break;
    const float reach = around ? (aside % 2 == 0 ? kWide : -kWide) : 0;
    const dsp::Vector move{aside / 2 != 1 ? reach : 0, aside / 2 != 0 ? reach : 0};
    sum_under_shape(team, inputs.sum_parts, under({w.shape.at + move, w.shape.gradient}, w.anchor), w.levels,
                    w.sums);
    team.once([&] {
      if (!around) return step_shape(setup, lattice, start, evaluations, w);
      w.fall[aside / 2] += w.evidence.peak.value - ShapeMoments(w.sums.all, w.levels.gain).correlation();
    });
    aside += around ? 1 : 0;
  }
  team.once([&] {
    w.evidence.wide =
        1 / (kWide * kWide) * dsp::Symmetric{w.fall[0], w.fall[1], (w.fall[2] - w.fall[0] - w.fall[1]) / 2};
  });
}

}  // namespace subpix::offsets
