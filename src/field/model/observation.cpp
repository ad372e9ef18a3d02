#include "field/model/observation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "core/median.h"
#include "core/parallel.h"
#include "core/rect.h"
#include "field/neighbours.h"
#include "subpix/model.h"

namespace subpix::models {
namespace {

constexpr double kOutlierThreshold = 3;

// Unrelated images match in up to 1 window of 100, but not in clusters that agree.
constexpr double kTellingShare = 0.05;
constexpr Index kTellingConfirmed = 10;
constexpr Index kWindowsPerTerm = 3;

/// The normalised median test, with each window's own floor, which `peak` holds. A window that is near all of
/// its neighbours is near their median too, so most need no medians.
void reject_beyond_own_floor(Match& window, std::span<float> down, std::span<float> across) {
  if (window.status != Status::measured) return;
  const auto farthest = [](float value, std::span<const float> neighbours) {
    float most = 0;
    for (const float neighbour : neighbours) most = std::max(most, std::abs(value - neighbour));
    return most;
  };
  const Vector reach(farthest(window.down, down), farthest(window.across, across));
  if (reach.norm() >= kOutlierThreshold * window.peak)
    reject_outliers(kOutlierThreshold, window.peak)(window, down, across);
}

}  // namespace

void require_enough(const Field& field, std::span<const Observation> kept, Index terms) {
  std::array<Index, kStatusCount> counts{};
  for (const Match& match : field.matches) ++counts.at(static_cast<std::size_t>(match.status));
  const Index windows = std::ssize(field.matches);
  const Index tried = std::ranges::count_if(field.matches, was_tried, &Match::status);
  const Index matched = std::ssize(kept);
  const Index needed = terms == 1 ? std::clamp<Index>(tried, 1, kWindowsPerTerm) : kWindowsPerTerm * terms;
  const bool telling = static_cast<double>(matched) >= kTellingShare * static_cast<double>(tried) ||
                       std::ranges::count(kept, true, &Observation::confirmed) >= kTellingConfirmed;
  if (matched >= needed && telling) return;

  std::string message =
      fmt::format("too few windows match: {} of {}, {}", matched, windows,
                  matched < needed ? fmt::format("and the model needs {}", needed) : "which could be chance");
  if (const auto* worst = std::max_element(counts.begin() + 1, counts.end()); *worst > 0)
    message += fmt::format("; {} are {}", *worst, to_string(static_cast<Status>(worst - counts.begin())));
  throw NoAlignment(message);
}

double near_enough(double variance) {
  return std::sqrt(std::max(1.0, 16 * variance));
}

Observations observe(const Field& field) {
  Observations all;
  all.kept.reserve(std::ranges::count(field.matches, Status::measured, &Match::status));
  std::vector<double> variances[2];
  for (Index k = 0; k < std::ssize(field.matches); ++k) {
    const Match& m = field.matches[k];
    if (m.status != Status::measured ||
        !std::isfinite(m.down + m.across + m.var_down + m.var_across + m.covariance))
      continue;
    const Point centre = field.grid.centre(k / field.grid.count.cols, k % field.grid.count.cols);
    all.kept.push_back({{centre.row, centre.col},
                        {m.down, m.across},
                        Eigen::Matrix2d{{m.var_down, m.covariance}, {m.covariance, m.var_across}},
                        k,
                        false});
    variances[0].push_back(m.var_down);
    variances[1].push_back(m.var_across);
  }
  if (all.kept.empty()) require_enough(field, all.kept, 1);
  // No offset is known to better than its rounding.
  all.usual_variance = Vector(median(variances[0]), median(variances[1])).cwiseMax(1e-10);
  return all;
}

Observations cull(const Observations& all, std::span<const Vector> residuals, const Grid& grid, double floor,
                  double smooth_floor) {
  Field field{grid, std::vector<Match>(grid.count.area(), {.status = Status::no_peak})};
  parallel_for(std::ssize(residuals), [&](Index k) {
    field.matches[all.kept[k].window] = {
        .down = static_cast<float>(residuals[k][0]),
        .across = static_cast<float>(residuals[k][1]),
        .peak = static_cast<float>(all.kept[k].smooth ? smooth_floor : floor)};
  });
  field = filtered_by_neighbours(field, reject_beyond_own_floor);
  const Field crowded = filtered_by_neighbours(field, reject_loners());
  Observations some{{}, all.usual_variance};
  some.kept.reserve(all.kept.size());
  for (const Observation& observation : all.kept) {
    if (field.matches[observation.window].status != Status::measured) continue;
    some.kept.emplace_back(observation).confirmed =
        crowded.matches[observation.window].status == Status::measured;
  }
  return some;
}

double coverage(std::span<const Observation> observations, const Grid& grid) {
  const Size patches{std::max<Index>(grid.count.rows / ceil_div(2 * grid.window.rows, grid.step.rows), 1),
                     std::max<Index>(grid.count.cols / ceil_div(2 * grid.window.cols, grid.step.cols), 1)};
  std::vector<bool> seen(patches.area());
  for (const Observation& observation : observations) {
    const auto [i, j] = std::div(observation.window, grid.count.cols);
    seen[i * patches.rows / grid.count.rows * patches.cols + j * patches.cols / grid.count.cols] = true;
  }
  return static_cast<double>(std::count(seen.begin(), seen.end(), true)) /
         static_cast<double>(patches.area());
}

std::vector<Vector> shared_noise(std::span<const Observation> observations, const Grid& grid) {
  // Each cell of one step has a random value, and a window sums those under it, by a summed-area table.
  const Size span{ceil_div(grid.window.rows, grid.step.rows), ceil_div(grid.window.cols, grid.step.cols)};
  const Index pitch = grid.count.cols + span.cols;
  std::vector<Vector> table((grid.count.rows + span.rows) * pitch, Vector::Zero());
  std::mt19937 random(1);
  for (Index k = pitch; k < std::ssize(table); ++k) {
    const auto bits = random();
    const Vector own((bits & 1) != 0 ? 1 : -1, (bits & 2) != 0 ? 1 : -1);
    if (k % pitch > 0) table[k] = own + table[k - 1] + table[k - pitch] - table[k - pitch - 1];
  }
  std::vector<Vector> noise;
  noise.reserve(observations.size());
  for (const Observation& observation : observations) {
    const Vector* top =
        &table[observation.window / grid.count.cols * pitch + observation.window % grid.count.cols];
    const Vector* bottom = top + span.rows * pitch;
    noise.emplace_back(bottom[span.cols] - bottom[0] - top[span.cols] + top[0]);
  }
  return noise;
}

RobustWeights::RobustWeights(const Observations& all, std::span<const Vector> residuals)
    : usual_(all.usual_variance) {
  constexpr double kMedianSquare = 0.455;  // This is the median square of a unit normal variable.
  // Variances are themselves estimates, so one that is small by luck must not rule the fit.
  constexpr double kLeastShare = 0.25;
  parallel_each(2, [&](Index axis) {
    std::vector<double> squares(residuals.size());
    std::ranges::transform(residuals, squares.begin(), [&](const Vector& r) { return r[axis] * r[axis]; });
    const double usual = all.usual_variance[axis];
    extra_[axis] = std::max(median(squares) / kMedianSquare - usual, kLeastShare * usual);
  });
}

double RobustWeights::distance(const Observation& observation, const Vector& residual) const {
  return std::sqrt(residual.dot(precision(observation) * residual));
}

double RobustWeights::weight(const Observation& observation, const Vector& residual) const {
  constexpr double kCutOff = 5.1;  // This is 95% efficient on two normal axes.
  const double share = distance(observation, residual) / kCutOff;
  return share < 1 ? std::pow(1 - share * share, 2) : 0;
}

}  // namespace subpix::models
