// The rows of a grid that are being worked on, and the means to search chosen windows among them again.
#pragma once

#include <tbb/task_arena.h>

#include <functional>
#include <optional>
#include <vector>

#include "core/parallel.h"
#include "offsets/range/range.h"
#include "offsets/schedule/estimates.h"

namespace subpix::offsets {

struct Band {
  const Scene& scene;
  SearchRange& range;
  Backend& backend;
  Execution execution;
  Estimates estimates;
  /// The number of rows delivered. Those of them that are still held only lend support.
  Index delivered = 0;
  /// The sites of the next search, for each row that is not delivered.
  std::vector<std::vector<Site>> sites{};
  Progress progress{};  ///< The progress of every sweep after the first.

  [[nodiscard]] const Grid& grid() const { return estimates.grid(); }

  /// Calls work(place) in parallel, for the rows from the first that is not delivered.
  template <class Work>
  void each_window(Index end, Work work) const {
    const Index cols = grid().count.cols;
    tbb::this_task_arena::isolate([&] {
      parallel_for(end - delivered, [&](Index k) {
        for (Index col = 0; col < cols; ++col) work(Pixel{delivered + k, col});
      });
    });
  }

  /// The number of windows that are not yet delivered, and the index of one among them.
  [[nodiscard]] Index count() const { return (estimates.end_row() - delivered) * grid().count.cols; }
  [[nodiscard]] Index index(Pixel place) const {
    return (place.row - delivered) * grid().count.cols + place.col;
  }

  [[nodiscard]] Index site_count() const;

  /// Calls choose(place) in parallel for each window before row `end`, and keeps the sites that it returns.
  /// Returns whether there are any.
  template <class Choose>
  [[nodiscard]] bool choose_sites(Index end, Choose choose) {
    sites.resize(estimates.end_row() - delivered);
    for (std::vector<Site>& row : sites) row.clear();
    each_window(end, [&](Pixel place) {
      std::optional<Site> site = choose(place);
      if (!site) return;
      site->spot = {static_cast<int>(place.row), static_cast<int>(place.col)};
      sites[place.row - delivered].push_back(*site);
    });
    return site_count() > 0;
  }

  /// Calls keep(site, placed) for each site, with the same window's site in `areas`, and drops the site
  /// unless that returns true. A window that `areas` excludes is dropped too.
  void compare_with(const SearchAreas& areas,
                    const std::function<bool(Site& site, const Site& placed)>& keep);

  /// The site for a window that is expected to have this offset and gradient.
  [[nodiscard]] Site site_at(const Shape& start, int reach) const;

  /// Keeps the sites within the reach that the caller set, if there is one.
  void confine();

  /// Matches the sites with windows of this size, and hands over the outcome of each.
  void search(const Matching& matching, Size window, CommonSearch common,
              const std::function<void(Pixel place, const Outcome& found)>& take);

  /// A search that cannot see a window's rivals must not decide between them. It has to beat them both.
  [[nodiscard]] bool breaks_tie(const Estimate& estimate, const Outcome& found) const;
};

}  // namespace subpix::offsets
