// The rows of a grid that are being worked on, and the means to search chosen windows among them again.
#pragma once

#include <tbb/task_arena.h>

#include <functional>
#include <vector>

#include <atomic>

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
  std::vector<Site> sites{};  ///< The next search's site for each window that is not delivered.
  Progress progress{};        ///< The progress of every sweep after the first.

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

  [[nodiscard]] std::span<Site> row_of(Index row) {
    return std::span(sites).subspan(index({row, 0}), grid().count.cols);
  }

  /// Sets each site to choose(place), in parallel, and returns whether any is wanted. From row `end` on, none
  /// is.
  template <class Choose>
  [[nodiscard]] bool choose_sites(Index end, Choose choose) {
    sites.resize(count());
    std::atomic<bool> any = false;
    each_window(estimates.end_row(), [&](Pixel place) {
      const Site& site = sites[index(place)] = place.row < end ? choose(place) : Site{};
      if (site.wanted && !any) any = true;
    });
    return any;
  }

  /// The site for a window that is expected to have this offset and gradient.
  [[nodiscard]] Site site_at(const Shape& start, int reach) const;

  /// Keeps the sites within the reach that the caller set, if there is one.
  void confine();

  /// Matches the wanted sites with windows of this size, and hands over the outcome of each.
  void search(const Matching& matching, Size window, CommonSearch common,
              const std::function<void(Pixel place, const Outcome& found)>& take);

  /// A search that cannot see a window's rivals must not decide between them. It has to beat them both.
  [[nodiscard]] bool breaks_tie(const Estimate& estimate, const Outcome& found) const;
};

}  // namespace subpix::offsets
