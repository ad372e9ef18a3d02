#include "field/model/slight_outliers.h"

#include <algorithm>
#include <map>

namespace subpix::models {
namespace {

// A window stands out if it lies more than this many standard deviations from the model.
constexpr double kNotable = 3;

}  // namespace

std::vector<bool> slight_outliers(const Observations& all, std::span<const Vector> residuals,
                                  const Grid& grid, const Footprints& footprints) {
  const Vector usual = RobustWeights(all, residuals).usual_variance();
  std::map<Index, std::size_t> waiting;  // It maps each window to its place among the observations.
  for (std::size_t k = 0; k < residuals.size(); ++k) {
    if (residuals[k].cwiseAbs2().cwiseQuotient(usual).sum() > kNotable * kNotable)
      waiting.emplace(all.kept[k].window, k);
  }
  std::vector<bool> flags(residuals.size());
  while (!waiting.empty()) {
    std::vector<Index> windows;
    std::vector<std::size_t> group;
    const auto take = [&](Index window) {
      if (const auto found = waiting.extract(window)) {
        windows.push_back(window);
        group.push_back(found.mapped());
      }
    };
    take(waiting.begin()->first);
    for (std::size_t done = 0; done < windows.size();) {
      const Index window = windows[done++];
      take(window - grid.count.cols);
      take(window + grid.count.cols);
      if (window % grid.count.cols > 0) take(window - 1);
      if ((window + 1) % grid.count.cols > 0) take(window + 1);
    }
    std::ranges::sort(windows);
    const auto slight = [&](std::size_t k) {
      return residuals[k].norm() <= near_enough(all.kept[k].covariance.diagonal().maxCoeff());
    };
    if (footprints.several(windows) || !std::ranges::all_of(group, slight)) continue;
    for (const std::size_t k : group) flags[k] = true;
  }
  return flags;
}

}  // namespace subpix::models
