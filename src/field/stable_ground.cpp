#include "subpix/stable_ground.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/median.h"
#include "core/rect.h"
#include "field/mask.h"
#include "field/stable/surface.h"
#include "subpix/error.h"

namespace subpix {
namespace {

using stable::kSigmaPerMad;

template <class Value>
double median_of(const std::vector<Measurement>& measurements, Value value) {
  std::vector<double> values(measurements.size());
  std::ranges::transform(measurements, values.begin(), value);
  return median(values);
}

/// The median size of normal errors, each with its own sigma. The median sigma would overstate it.
double predicted_deviation(const std::vector<Measurement>& measurements) {
  // Half the errors have at most the median sigma, so the answer lies within a few times that.
  double low = 0;
  double high = 8 * median_of(measurements, &Measurement::sigma);
  for (int halving = 0; halving < 20 && high > 0; ++halving) {
    const double middle = (low + high) / 2;
    double within = 0;
    for (const Measurement& one : measurements)
      within += std::erf(middle / (std::numbers::sqrt2 * one.sigma));
    (2 * within < static_cast<double>(measurements.size()) ? low : high) = middle;
  }
  return (low + high) / 2;
}

struct Axis {
  float Match::*offset;
  float Match::*variance;
  float Gradient::*per_row;
  float Gradient::*per_col;
  float SurfaceCell::*cell;
  float SurfaceCell::*cell_variance;
  Scatter StableGround::*scatter;
  SurfaceShape StableGround::*shape;
};

constexpr std::array<Axis, 2> kAxes = {
    {{&Match::down, &Match::var_down, &Gradient::down_per_row, &Gradient::down_per_col, &SurfaceCell::down,
      &SurfaceCell::var_down, &StableGround::down, &StableGround::down_surface},
     {&Match::across, &Match::var_across, &Gradient::across_per_row, &Gradient::across_per_col,
      &SurfaceCell::across, &SurfaceCell::var_across, &StableGround::across, &StableGround::across_surface}}};

/// Subtracts the surface from one axis of the offsets, and records it in `cells`.
SurfaceShape subtract_surface(const stable::Surface& surface, const Axis& axis, Field& field,
                              std::span<SurfaceCell> cells) {
  SurfaceShape shape{.degree = surface.trend().degree(), .confined = surface.trend().confined};
  for (const stable::Profile& profile : surface.stripes())
    shape.stripes.push_back(std::remainder(profile.knots.angle() / std::numbers::pi, 1) * 180);

  const Index cols = field.grid.count.cols;
  const auto centre = [&](Index k) { return field.grid.centre(k / cols, k % cols); };
  double count = 0;
  for (Index k = 0; k < std::ssize(cells); ++k) {
    if (std::isnan(field.matches[k].*axis.offset)) continue;
    shape.shift += (surface.at(centre(k)) - shape.shift) / ++count;
  }
  for (Index k = 0; k < std::ssize(cells); ++k) {
    const double height = surface.at(centre(k));
    const double variance = surface.variance_at(centre(k));
    cells[k].*axis.cell = static_cast<float>(height - shape.shift);
    cells[k].*axis.cell_variance = static_cast<float>(variance);
    float& offset = field.matches[k].*axis.offset;
    if (std::isnan(offset)) continue;
    offset = static_cast<float>(offset - height);
    if (Match& match = field.matches[k]; !std::isnan(match.gradient_variance.*axis.per_row)) {
      const Point at = centre(k);
      match.gradient.*axis.per_row -= static_cast<float>(surface.at({at.row + 1, at.col}) - height);
      match.gradient.*axis.per_col -= static_cast<float>(surface.at({at.row, at.col + 1}) - height);
    }
    shape.rms += (height - shape.shift) * (height - shape.shift) / count;
    shape.error += variance / count;
  }
  shape.rms = std::sqrt(shape.rms);
  shape.error = std::sqrt(shape.error);
  return shape;
}

StableFit correct_on(Field& field, std::span<const Index> windows, std::span<const Size> merged_windows,
                     bool shift_only) {
  const Grid& grid = field.grid;
  if (std::min({grid.step.rows, grid.step.cols, grid.window.rows, grid.window.cols}) <= 0 ||
      std::ssize(field.matches) != grid.count.area())
    throw InputError("a field needs a positive step and window, and a match for each window");
  std::vector<Index> measured;
  for (const Index k : windows) {
    if (k < 0 || k >= std::ssize(field.matches)) throw InputError("a stable window lies outside the field");
    const Match& match = field.matches[k];
    if (match.status == Status::measured && std::isfinite(match.down + match.across)) measured.push_back(k);
  }
  StableFit fit;
  StableGround& ground = fit.ground;
  ground.windows = std::ssize(windows);
  ground.measured = std::ssize(measured);
  ground.corrected = ground.measured >= kMinStableWindows;
  if (!ground.corrected) return fit;

  const stable::Domain domain(field, measured);
  fit.surface.resize(field.matches.size());
  for (const Axis& axis : kAxes) {
    const stable::Surface surface(
        stable::samples_of(field, measured, merged_windows, axis.offset, axis.variance), grid, domain,
        shift_only);
    ground.*axis.shape = subtract_surface(surface, axis, field, fit.surface);
    std::vector<Measurement> left(measured.size());
    std::ranges::transform(measured, left.begin(), [&](Index k) {
      const Match& match = field.matches[k];
      return Measurement{match.*axis.offset + (ground.*axis.shape).shift, std::sqrt(match.*axis.variance)};
    });
    ground.*axis.scatter = scatter_of(std::move(left));
  }
  return fit;
}

}  // namespace

Scatter scatter_of(std::vector<Measurement> measurements) {
  std::erase_if(measurements, [](const Measurement& one) { return std::isnan(one.value + one.sigma); });
  if (measurements.empty()) return {Match::kNone, Match::kNone, Match::kNone, Match::kNone};
  const double middle = median_of(measurements, &Measurement::value);
  const auto deviation = [middle](const Measurement& one) {
    return kSigmaPerMad * std::fabs(one.value - middle);
  };
  // With this added to each variance, half the deviations lie within their error bars' median deviation.
  const double excess_variance = median_of(measurements, [&](const Measurement& one) {
    return std::pow(deviation(one), 2) - one.sigma * one.sigma;
  });
  return {.median = middle,
          .observed = median_of(measurements, deviation),
          .predicted = kSigmaPerMad * predicted_deviation(measurements),
          .excess = std::sqrt(std::max(excess_variance, 0.0))};
}

std::vector<Index> stable_windows(const ImageSource& mask, const Grid& grid) {
  if (is_complex(mask.info().type)) throw OptionError("stable", "the mask must be real, not complex");
  const Pixel first = grid.corner(0, 0);
  const Pixel last = grid.corner(grid.count.rows - 1, grid.count.cols - 1);
  const Rect centres = moved(between(first.row, first.col, last.row + 1, last.col + 1), grid.window.rows / 2,
                             grid.window.cols / 2);
  if (!contains(whole(mask.info().size), centres))
    throw OptionError("stable", "the mask does not reach the centre of every window");

  std::vector<Index> stable;
  for (Index i = 0; i < grid.count.rows; ++i) {
    const std::vector<bool> row = mask_row(mask, grid, i);
    for (Index j = 0; j < grid.count.cols; ++j) {
      if (row[j]) stable.push_back(i * grid.count.cols + j);
    }
  }
  return stable;
}

std::string to_string(const SurfaceShape& shape) {
  std::string words = std::array{"a shift", "a plane", "a quadric"}.at(shape.degree);
  const char* joint = ", with stripes ";
  for (const double angle : shape.stripes) {
    words += std::exchange(joint, " and ");
    if (angle == 0) {
      words += "along the rows";
    } else if (std::abs(angle) == 90) {
      words += "along the columns";
    } else {
      words += fmt::format("at {:.1f} degrees to the rows", angle);
    }
  }
  return words;
}

StableFit remove_stable_surface(Field& field, std::span<const Index> stable,
                                std::span<const Size> merged_windows) {
  return correct_on(field, stable, merged_windows, false);
}

StableGround remove_stable_shift(Field& field, std::span<const Index> stable) {
  return correct_on(field, stable, {}, true).ground;
}

}  // namespace subpix
