#include "field/model/observation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <tuple>
#include <utility>

#include "core/parallel.h"
#include "core/rect.h"
#include "field/model/median_of_many.h"
#include "field/neighbours.h"
#include "subpix/model.h"

namespace subpix::models {
namespace {

constexpr double kOutlierThreshold = 3;

// Unrelated images match in up to 1 window of 100, but not in clusters that agree.
constexpr double kTellingShare = 0.05;
constexpr Index kTellingConfirmed = 10;
constexpr Index kWindowsPerTerm = 3;

/// The residuals on the grid. A Field of them would take eight times the memory, and most of the time.
class ResidualGrid {
 public:
  explicit ResidualGrid(const Grid& grid)
      : count_(grid.count), spacing_(neighbour_spacing(grid)), cells_(count_.area(), {NAN, NAN}) {}

  void set(Index window, const Vector& residual) {
    cells_[window] = {static_cast<float>(residual[0]), static_cast<float>(residual[1])};
  }

  /// Whether the rule keeps a window, given the 5 x 5 neighbours that a NeighbourFilter would show it.
  template <class Rule>
  [[nodiscard]] bool keeps(const Rule& rule, Index window) const {
    const auto [i, j] = std::div(window, count_.cols);
    std::array<float, 24> down{};
    std::array<float, 24> across{};
    std::size_t found = 0;
    for (Index y = i - 2 * spacing_.rows; y <= i + 2 * spacing_.rows; y += spacing_.rows) {
      for (Index x = j - 2 * spacing_.cols; x <= j + 2 * spacing_.cols; x += spacing_.cols) {
        if (y < 0 || y >= count_.rows || x < 0 || x >= count_.cols || (y == i && x == j)) continue;
        std::tie(down[found], across[found]) = cells_[y * count_.cols + x];
        if (!std::isnan(down[found])) ++found;
      }
    }
    Match own{cells_[window].first, cells_[window].second};
    rule(own, std::span(down).first(found), std::span(across).first(found));
    return own.status == Status::measured;
  }

 private:
  Size count_;
  Size spacing_;
  std::vector<std::pair<float, float>> cells_;
};

/// The normalised median test. A window that is near all of its neighbours is near their median too, so most
/// need no medians.
auto median_test(double floor) {
  return [floor, full_test = reject_outliers(kOutlierThreshold, static_cast<float>(floor))](
             Match& window, std::span<float> down, std::span<float> across) {
    const auto farthest = [](float value, std::span<const float> neighbours) {
      float most = 0;
      for (const float neighbour : neighbours) most = std::max(most, std::abs(value - neighbour));
      return most;
    };
    if (Vector(farthest(window.down, down), farthest(window.across, across)).norm() >=
        kOutlierThreshold * floor)
      full_test(window, down, across);
  };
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
  }
  if (all.kept.empty()) require_enough(field, all.kept, 1);
  for (int axis = 0; axis < 2; ++axis) {
    const auto variance = [&](Index k) { return all.kept[k].covariance(axis, axis); };
    // No offset is known to better than its rounding.
    all.usual_variance[axis] = std::max(median_of_many(std::ssize(all.kept), variance), 1e-10);
  }
  return all;
}

Observations cull(const Observations& all, std::span<const Vector> residuals, const Grid& grid, double floor,
                  double smooth_floor) {
  const Index count = std::ssize(all.kept);
  ResidualGrid cells(grid);
  parallel_for(count, [&](Index k) { cells.set(all.kept[k].window, residuals[k]); });
  const std::array tests{median_test(floor), median_test(smooth_floor)};
  std::vector<std::uint8_t> passed(count);
  parallel_for(count, [&](Index k) {
    passed[k] = cells.keeps(tests[all.kept[k].smooth ? 1 : 0], all.kept[k].window) ? 1 : 0;
  });
  std::vector<Index> kept;
  kept.reserve(count);
  for (Index k = 0; k < count; ++k) {
    if (passed[k] != 0) {
      kept.push_back(k);
    } else {
      cells.set(all.kept[k].window, Vector(NAN, NAN));
    }
  }
  const NeighbourRule crowded = reject_loners();
  Observations some{std::vector<Observation>(kept.size()), all.usual_variance};
  parallel_for(std::ssize(kept), [&](Index k) {
    some.kept[k] = all.kept[kept[k]];
    some.kept[k].confirmed = cells.keeps(crowded, some.kept[k].window);
  });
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
    const double square = median_of_many(std::ssize(residuals),
                                         [&](Index k) { return residuals[k][axis] * residuals[k][axis]; });
    const double usual = all.usual_variance[axis];
    extra_[axis] = std::max(square / kMedianSquare - usual, kLeastShare * usual);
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
