#include "field/stable/cells.h"

#include <algorithm>

namespace subpix::stable {
namespace {

struct Placed {
  Point at;
  const Sample* sample;
};

/// Sorts the samples along an axis, and cuts them into about `count` runs. A row of windows is never parted.
std::vector<std::span<Placed>> runs_of(std::span<Placed> samples, double Point::*axis, int count) {
  constexpr double kSameLine = 1e-3;  // This is in pixels.
  std::ranges::stable_sort(samples, {}, [axis](const Placed& one) { return one.at.*axis; });
  std::vector<std::span<Placed>> runs;
  std::size_t first = 0;
  for (int run = 1; run <= count; ++run) {
    std::size_t end = samples.size() * run / count;
    if (end <= first) continue;
    while (end < samples.size() && samples[end].at.*axis - samples[end - 1].at.*axis < kSameLine) ++end;
    runs.push_back(samples.subspan(first, end - first));
    first = end;
  }
  return runs;
}

Cell mean_of(std::span<const Placed> samples, double Sample::*value, const Domain& domain) {
  Cell cell;
  for (const auto& [at, one] : samples) {
    cell.weight += one->weight;
    const double share = one->weight / cell.weight;
    const Offset off{at.row - cell.at.row, at.col - cell.at.col};
    cell.at = {cell.at.row + share * off.down, cell.at.col + share * off.across};
    cell.spread = {(1 - share) * (cell.spread.down + share * off.down * off.down),
                   (1 - share) * (cell.spread.across + share * off.across * off.across)};
    cell.terms += share * (domain.terms(one->at) - cell.terms);
    cell.value += share * (one->*value - cell.value);
  }
  return cell;
}

}  // namespace

std::vector<Cell> cells_of(std::span<const Sample> samples, double Sample::*value, const Domain& domain,
                           const CellLayout& layout) {
  std::vector<Placed> placed;
  for (const Sample& one : samples) {
    if (one.weight > 0) placed.push_back({turned(one.at, layout.angle), &one});
  }
  std::vector<Cell> cells;
  for (const std::span<Placed> band : runs_of(placed, &Point::row, layout.bands)) {
    const double middle = band[band.size() / 2].at.row;
    const auto is_far = [&](const Placed& one) { return std::abs(one.at.row - middle) > layout.reach; };
    const std::span<Placed> near(band.begin(), std::ranges::remove_if(band, is_far).begin());
    for (const std::span<Placed> run : runs_of(near, &Point::col, layout.cells_in_band))
      cells.push_back(mean_of(run, value, domain));
  }
  return cells;
}

}  // namespace subpix::stable
