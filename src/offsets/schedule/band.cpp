#include "offsets/schedule/band.h"

#include <algorithm>
#include <cmath>

#include "dsp/fisher.h"
#include "offsets/options.h"

namespace subpix::offsets {

Site Band::site_at(const Shape& start, int reach) const {
  const Offset origin = scene.matching.origin_shift;
  const Offset at{start.at.down + origin.down, start.at.across + origin.across};
  return {{},
          whole_shift(at.down),
          whole_shift(at.across),
          reach,
          reach,
          start.gradient,
          false,
          {{static_cast<float>(at.down), static_cast<float>(at.across)}}};
}

Index Band::site_count() const {
  Index count = 0;
  for (const std::vector<Site>& row : sites) count += std::ssize(row);
  return count;
}

void Band::compare_with(const SearchAreas& areas, const std::function<bool(Site&, const Site&)>& keep) {
  std::vector<Site> placed;
  for (std::vector<Site>& row : sites) {
    if (row.empty()) continue;
    placed.clear();
    areas.place(scene, grid(), row.front().spot.row, placed);
    auto other = placed.begin();
    auto kept = row.begin();
    for (Site& site : row) {
      while (other != placed.end() && other->spot.col < site.spot.col) ++other;
      if (other != placed.end() && other->spot.col == site.spot.col && keep(site, *other)) *kept++ = site;
    }
    row.erase(kept, row.end());
  }
}

void Band::confine() {
  if (range.is_open()) return;
  compare_with(range.first(), [](Site& site, const Site& limit) {
    if (!contains(limit.lags(), {site.shift_down, site.shift_across, 1, 1})) return false;
    const auto within = [](int& shift, int& reach, int middle, int most) {
      reach = std::min(reach, most);
      shift = std::clamp(shift, middle - most + reach, middle + most - reach);
    };
    within(site.shift_down, site.reach_down, limit.shift_down, limit.reach_down);
    within(site.shift_across, site.reach_across, limit.shift_across, limit.reach_across);
    return true;
  });
}

void Band::search(const Matching& matching, Size window, CommonSearch common,
                  const std::function<void(Pixel place, const Outcome& found)>& take) {
  const auto is_wanted = [](const std::vector<Site>& row) { return !row.empty(); };
  const auto first = std::ranges::find_if(sites, is_wanted);
  if (first == sites.end()) return;
  const Index top = delivered + (first - sites.begin());
  const Index rows = std::find_if(sites.rbegin(), sites.rend(), is_wanted).base() - first;

  const auto place = [&](Index row, std::vector<Site>& out) {
    for (const Site& site : first[row]) out.emplace_back(site).spot.row = static_cast<int>(row);
  };
  const auto take_all = [&](std::span<const Spot> spots, std::span<const Outcome> outcomes) {
    for (std::size_t k = 0; k < spots.size(); ++k) take({top + spots[k].row, spots[k].col}, outcomes[k]);
  };
  Scene own = scene;
  own.matching = matching;
  common.dense = false;
  run({own, rows_of(with_window(grid(), window), top, rows), common, place}, backend, execution, {take_all},
      progress);
}

bool Band::breaks_tie(const Estimate& estimate, const Outcome& found) const {
  if (estimate.tie == 0) return true;
  // Amplitudes correlate as the square of the coherence.
  const float peak = found.match.coherent ? found.match.peak * found.match.peak : std::fabs(found.match.peak);
  return found.significance * (1 - dsp::fisher(estimate.tie) / dsp::fisher(peak)) >=
         scene.matching.thresholds.min_margin;
}

}  // namespace subpix::offsets
