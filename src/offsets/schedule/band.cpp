#include "offsets/schedule/band.h"

#include <algorithm>
#include <cmath>

#include "dsp/fisher.h"
#include "offsets/options.h"

namespace subpix::offsets {

Site Band::site_at(const Shape& start, int reach) const {
  const Offset origin = scene.matching.origin_shift;
  const Offset at{start.at.down + origin.down, start.at.across + origin.across};
  return {true,
          whole_shift(at.down),
          whole_shift(at.across),
          reach,
          reach,
          start.gradient,
          false,
          {{static_cast<float>(at.down), static_cast<float>(at.across)}}};
}

void Band::confine() {
  if (range.is_open()) return;
  std::vector<Site> allowed(grid().count.cols);
  for (Index row = delivered; row < estimates.end_row(); ++row) {
    const std::span<Site> own = row_of(row);
    if (std::ranges::none_of(own, &Site::wanted)) continue;
    range.first().place(scene, grid(), row, allowed);
    for (std::size_t col = 0; col < own.size(); ++col) {
      Site& site = own[col];
      const Site& limit = allowed[col];
      site.wanted = site.wanted && contains(limit.lags(), {site.shift_down, site.shift_across, 1, 1});
      const auto within = [](int& shift, int& reach, int middle, int most) {
        reach = std::min(reach, most);
        shift = std::clamp(shift, middle - most + reach, middle + most - reach);
      };
      within(site.shift_down, site.reach_down, limit.shift_down, limit.reach_down);
      within(site.shift_across, site.reach_across, limit.shift_across, limit.reach_across);
    }
  }
}

void Band::search(const Matching& matching, Size window, CommonSearch common,
                  const std::function<void(Pixel place, const Outcome& found)>& take) {
  const auto first = std::ranges::find(sites, true, &Site::wanted);
  if (first == sites.end()) return;
  const auto last = std::find_if(sites.rbegin(), sites.rend(), [](const Site& site) { return site.wanted; });
  const Index cols = grid().count.cols;
  const Index top = delivered + (first - sites.begin()) / cols;
  const Index end = estimates.end_row() - (last - sites.rbegin()) / cols;

  const auto place = [&](Index row, std::span<Site> out) {
    std::ranges::copy(row_of(top + row), out.begin());
  };
  const auto take_rows = [&](Index first_row, std::span<const Outcome> rows) {
    for (Index k = 0; k < std::ssize(rows); ++k) {
      if (rows[k].match.status != Status::masked) take({top + first_row + k / cols, k % cols}, rows[k]);
    }
  };
  Scene own = scene;
  own.matching = matching;
  common.dense = false;
  run({own, rows_of(with_window(grid(), window), top, end - top), common, place}, backend, execution,
      take_rows, progress);
}

bool Band::breaks_tie(const Estimate& estimate, const Outcome& found) const {
  if (estimate.tie == 0) return true;
  // Amplitudes correlate as the square of the coherence.
  const float peak = found.match.coherent ? found.match.peak * found.match.peak : std::fabs(found.match.peak);
  return found.significance * (1 - dsp::fisher(estimate.tie) / dsp::fisher(peak)) >=
         scene.matching.thresholds.min_margin;
}

}  // namespace subpix::offsets
