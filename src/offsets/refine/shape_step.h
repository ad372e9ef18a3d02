// One Gauss-Newton step in the fit of a shape: from the sums of an evaluation to the next shape, or to the
// evidence for a settled one.
#pragma once

#include <cmath>

#include "dsp/cholesky.h"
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

/// The pixels of the secondary that such a fit may read.
SUBPIX_HD Rect shape_reach(const Setup& setup, const Window& window, const Gradient& gradient) {
  const Size margin = shape_margin(setup, gradient);
  return grown(setup.chip(window), margin.rows, margin.cols);
}

/// A window's slopes read this many pixels around it.
inline constexpr Index kSlopeMargin = 1;

struct ShapeStart {
  Shape shape;
  float sign;        ///< The sign of the correlation.
  float chip_level;  ///< Roughly the secondary's level, which is removed so that sums hold at any brightness.
};

/// The unknowns of a step are (down, across) for each term, so all are pixels at the window's edges.
inline constexpr int kMostUnknowns = 2 * kQuadraticTerms;

constexpr void put_pair(dsp::Vector pair, int term, float (&unknowns)[kMostUnknowns]) {
  unknowns[2 * term] = pair.down;
  unknowns[2 * term + 1] = pair.across;
}

struct ShapeWorkspace {
  ShapeLevels levels;
  ShapeSums sums;
  dsp::Cholesky<kMostUnknowns> system;  ///< The normal equations of the last step.
  bool gradient_is_free;                ///< In that step the pixels decided the gradient, and not the prior.
  Shape shape;
  Shape anchor;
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

  SUBPIX_HD ShapeMoments(const ShapeSums::Sums& sums, float used_gain)
      : count(sums[ShapeSums::kCount]),
        pattern_mean(sums[ShapeSums::kPattern] / count),
        residual_mean(sums[ShapeSums::kResidual] / count),
        pattern(sums[ShapeSums::kPatternSquares] - pattern_mean * sums[ShapeSums::kPattern]) {
    const float cross = sums[ShapeSums::kCross] - pattern_mean * sums[ShapeSums::kResidual];
    const float squares = sums[ShapeSums::kResidualSquares] - residual_mean * sums[ShapeSums::kResidual];
    gain = used_gain + cross / pattern;
    chip = gain * gain * pattern + greater(squares - cross * cross / pattern, 0.0F);
  }

  /// The summed squares that the best gain and level leave.
  [[nodiscard]] SUBPIX_HD float residual() const { return chip - gain * gain * pattern; }
  [[nodiscard]] SUBPIX_HD float norm() const { return std::sqrt(pattern * chip); }
  [[nodiscard]] SUBPIX_HD float correlation() const { return gain * pattern / norm(); }
};

SUBPIX_HD float pixels_in(const ShapeLattice& lattice, const ShapeMoments& found) {
  return found.count * static_cast<float>(lattice.stride * lattice.stride) / 4;
}

/// The number of independent residuals in an evaluation, at a cautious guess.
SUBPIX_HD float residual_grains(const Setup& setup, const ShapeLattice& lattice, const ShapeMoments& found) {
  constexpr float kLeastGrain = 4;  // A residual is taken to be correlated over this many pixels.
  return pixels_in(lattice, found) / greater(kLeastGrain, setup.noise_grain);
}

/// Finds the levels of a window under a shape. `pattern_level` and `start.chip_level` are rough ones.
template <class Team, class SumParts>
SUBPIX_HD void find_levels(const Team& team, SumParts sum_parts, const ShapedWindow& window,
                           const ShapeStart start, float pattern_level, ShapeWorkspace& w) {
  const auto products = [pattern_level, start](const ShapeSample& sample) {
    const float root = sample.weight;
    const float f = root * (sample.pattern - pattern_level);
    const float g = root * (sample.chip - start.chip_level);
    const dsp::Vector z = root * sample.pattern_slope;
    return ShapeSums::Products{root * root, root * f,   root * z.down, root * z.across, root * g,
                               f * f,       f * z.down, f * z.across,  f * g,           g * g};
  };
  sum_products<1>(team, sum_parts, window, products, w.sums);
  team.once([&] {
    const auto mean = [&](int i) { return w.sums.all[i] / w.sums.all[0]; };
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

/// How many times a rigid window's these variances at the centre are, in the units of the normal equations.
SUBPIX_HD float extrapolation(const ShapeWorkspace& w, float down, float across) {
  const dsp::Symmetric rigid = ShapeSums::stiffness(w.sums.all, 0).inverse();
  return (down + across) / (rigid.down + rigid.across);
}

/// Writes down what the last evaluation says of the peak.
SUBPIX_HD_ONCE void describe_peak(const ShapeLattice& lattice, const ShapeMoments& found, float sign,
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
  out.bent = w.system.size == kMostUnknowns;
  const auto variances = w.system.variances<2 * kAffineTerms>();
  out.extrapolation = extrapolation(w, variances[0], variances[1]);
  const auto leverage = [&](int term, float edge) {
    return (w.gradient_is_free ? 1 / (edge * edge) : kNan) *
           dsp::Vector{variances[2 * term] / variances[0], variances[2 * term + 1] / variances[1]};
  };
  out.leverage = gradient_of(leverage(1, lattice.centre.down), leverage(2, lattice.centre.across));
  for (int k = 0; k < kParts; ++k) {
    const ShapeSums::Products& s = w.sums.parts[k];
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

/// How far each term of a shape moves the window's edges, in pixels.
SUBPIX_HD std::array<dsp::Vector, kQuadraticTerms> at_edges(const Shape& shape, dsp::Vector half) {
  return {shape.at,
          change_over(shape.gradient, {half.down, 0}),
          change_over(shape.gradient, {0, half.across}),
          half.down * half.down * shape.bend.rows,
          half.down * half.across * shape.bend.mixed,
          half.across * half.across * shape.bend.cols};
}

/// The most by which two shapes can differ within a window, in pixels on either axis.
SUBPIX_HD float distance(const Shape& from, const Shape& to, const ShapeLattice& lattice) {
  const dsp::Vector half = lattice.centre + dsp::Vector{0.5F, 0.5F};
  const auto first = at_edges(from, half);
  const auto last = at_edges(to, half);
  dsp::Vector sum{};
  for (int term = 0; term < kQuadraticTerms; ++term) {
    const dsp::Vector change = last[term] - first[term];
    sum = sum + dsp::Vector{std::fabs(change.down), std::fabs(change.across)};
  }
  return longer(sum);
}

/// Finds the step that the last evaluation calls for. Returns whether it is a true Newton step, and not a
/// damped one.
SUBPIX_HD bool solve_step(const Setup& setup, const ShapeLattice& lattice, const Shape& prior, int terms,
                          const ShapeMoments& found, ShapeWorkspace& w, float (&step)[kMostUnknowns]) {
  // The gradient is drawn toward the prior, as if it scattered by this much, or by as much as it has shown.
  // So a window with one feature stays rigid, and one with many is free.
  constexpr float kUsualGradient = 0.003F;
  // A bend is fitted only once it has shown itself, so it is held just enough to keep the steps short.
  constexpr float kUsualBend = 0.3F;  // pixels at the window's edges
  constexpr int kMostDampings = 4;

  const dsp::Vector half = lattice.centre;
  auto strayed = at_edges(w.shape, half);
  const auto expected = at_edges(prior, half);
  for (int term = 1; term < terms; ++term) strayed[term] = strayed[term] - expected[term];
  const float correlation = found.correlation();
  const float noise =
      (1 - correlation * correlation) / (correlation * residual_grains(setup, lattice, found)) * found.norm();
  const float usual = kUsualGradient * kUsualGradient * half.down * half.across;
  // What the gradient has shown is where its own pulls would take it, less twice what noise would.
  float shown = 0;
  float most_give = 0;
  for (int term = 1; term < lesser(terms, kAffineTerms); ++term) {
    const dsp::Symmetric stiffness = ShapeSums::stiffness(w.sums.all, ShapeSums::moment(term, term));
    if (!stiffness.positive()) {
      most_give = kInfinity;
      continue;
    }
    const dsp::Symmetric give = stiffness.inverse();
    most_give = greater(most_give, greater(give.down, give.across));
    const dsp::Vector free = strayed[term] - give * ShapeSums::pull(w.sums.all, term);
    shown += dot(free, free) - 2 * noise * (give.down + give.across);
  }
  const float ridges[]{0, noise / (usual + greater(shown, 0.0F) / 4), noise / (kUsualBend * kUsualBend)};
  constexpr float kMostHeld = 0.25F;  // The prior then weighs a quarter of what the pixels do.
  w.gradient_is_free = ridges[1] * most_give < kMostHeld;
  for (int term = 0; term < terms; ++term) {
    put_pair(-1 * ShapeSums::pull(w.sums.all, term) - ridges[ShapeSums::degree(term)] * strayed[term], term,
             step);
  }

  const dsp::Symmetric rigid = ShapeSums::stiffness(w.sums.all, 0);
  float damping = 0;
  const auto entry = [&](int i, int j) {
    return ShapeSums::normal_entry(w.sums.all, i, j) +
           (i == j && i >= 2 ? ridges[ShapeSums::degree(i / 2)] + damping : 0);
  };
  for (int k = 0; k < kMostDampings && rigid.positive(); ++k) {
    if (w.system.factor(2 * terms, entry)) {
      w.system.solve(step);
      return true;
    }
    damping = 4 * damping + (rigid.down + rigid.across) / 16;
  }
  // Away from the peak the surface is not concave, so the step just goes uphill.
  constexpr float kUphill = 0.3F;  // pixels
  const float scale = kUphill / dsp::longer({step[0], step[1]});
  for (int i = 0; i < kMostUnknowns; ++i) step[i] = i < 2 ? scale * step[i] : 0;
  return false;
}

/// What a step came to.
struct Step {
  Status status;  ///< The status is other than `measured` if the fit has failed.
  bool settled;
};

/// Takes one step from the last evaluation, which had at least these terms. `steps` counts this one too.
SUBPIX_HD_ONCE Step step_shape(const Setup& setup, const ShapeLattice& lattice, const Shape& start, int terms,
                               int steps, ShapeWorkspace& w) {
  constexpr int kMostSteps = 12;
  // These limits are in pixels at the window's corners. A step leaves about a tenth of its own length still
  // to go.
  constexpr float kSettled = 0.02F;
  constexpr float kSettledWithBend = 0.05F;  // Twice as many terms add up, and the offset is twice as noisy.
  constexpr float kTolerable = 0.2F;
  constexpr float kAnchored = 0.15F;
  const float longest = setup.moduli ? 0.5F : 1;

  const ShapeMoments found(w.sums.all, w.levels.gain);
  if (!(found.count >= kLeastPresent * static_cast<float>(lattice.rows * lattice.cols)))
    return {Status::no_data, true};
  if (!(found.correlation() > 0)) return {Status::no_peak, true};

  float step[kMostUnknowns];
  const bool concave = solve_step(setup, lattice, start, terms, found, w, step);
  dsp::Vector reach{};
  for (int i = 0; i < kMostUnknowns; i += 2)
    reach = reach + dsp::Vector{std::fabs(step[i]), std::fabs(step[i + 1])};
  if (!(reach.down + reach.across < kInfinity)) return {Status::no_peak, true};
  const float length = longer(reach);
  const float share = length > longest ? longest / length : 1;
  const auto of_term = [&](int term, float edge) {
    return share / edge * dsp::Vector{step[2 * term], step[2 * term + 1]};
  };
  const dsp::Vector half = lattice.centre;
  const dsp::Vector per_row = of_term(1, half.down);
  const dsp::Vector per_col = of_term(2, half.across);
  const Gradient& g = w.shape.gradient;
  const Bend& bend = w.shape.bend;
  w.shape = {w.shape.at + of_term(0, 1),
             {g.down_per_row + per_row.down, g.down_per_col + per_col.down, g.across_per_row + per_row.across,
              g.across_per_col + per_col.across},
             {bend.rows + of_term(3, half.down * half.down), bend.mixed + of_term(4, half.down * half.across),
              bend.cols + of_term(5, half.across * half.across)}};

  const float enough = terms == kQuadraticTerms ? kSettledWithBend : kSettled;
  const bool settled = concave && length < (steps < kMostSteps ? enough : kTolerable);
  const float slack = settled ? 0 : longest;
  if (std::fabs(w.shape.at.down) > static_cast<float>(setup.search.rows) + slack ||
      std::fabs(w.shape.at.across) > static_cast<float>(setup.search.cols) + slack) {
    return {Status::edge, true};
  }
  if (distance(start, w.shape, lattice) > static_cast<float>(shape_allowance(setup)) ||
      (!settled && steps == kMostSteps)) {
    return {Status::no_peak, true};
  }
  if (distance(w.anchor, w.shape, lattice) > kAnchored) w.anchor = w.shape;
  return {Status::measured, settled};
}

/// Takes the level and the gain that the last evaluation found for the next one.
SUBPIX_HD void update_levels(ShapeWorkspace& w) {
  ShapeLevels& levels = w.levels;
  const ShapeMoments found(w.sums.all, levels.gain);
  levels.chip_level +=
      (found.residual_mean - (found.gain - levels.gain) * found.pattern_mean) / levels.chip_scale;
  levels.gain = found.gain;
}

}  // namespace subpix::offsets
