#include "subpix/stable_ground.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/median.h"
#include "core/rect.h"
#include "field/mask.h"
#include "subpix/error.h"

namespace subpix {
namespace {

/// A normal distribution's standard deviation over its median absolute deviation.
constexpr double kSigmaPerMad = 1.4826;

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

StableGround remove_stable_shift(Field& field, std::span<const Index> stable) {
  std::vector<Measurement> down;
  std::vector<Measurement> across;
  for (const Index k : stable) {
    if (k < 0 || k >= std::ssize(field.matches)) throw InputError("a stable window lies outside the field");
    const Match& match = field.matches[k];
    if (match.status != Status::measured) continue;
    down.push_back({match.down, std::sqrt(match.var_down)});
    across.push_back({match.across, std::sqrt(match.var_across)});
  }
  StableGround ground;
  ground.windows = std::ssize(stable);
  ground.measured = std::ssize(down);
  ground.corrected = ground.measured >= kMinStableWindows;
  if (!ground.corrected) return ground;

  ground.down = scatter_of(std::move(down));
  ground.across = scatter_of(std::move(across));
  for (Match& match : field.matches) {
    match.down -= ground.down.median;
    match.across -= ground.across.median;
  }
  return ground;
}

}  // namespace subpix
