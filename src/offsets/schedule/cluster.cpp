#include "offsets/schedule/cluster.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "offsets/options.h"
#include "offsets/schedule/strips.h"

namespace subpix::offsets {
namespace {

Index strip_rows(const Grid& grid, int workers) {
  constexpr Index kStripsEach = 4;  // With several strips each, a slow or lost worker holds up little.
  // In thinner strips, the margins that two strips both condition would be most of the work.
  constexpr Index kLeastWindowsTall = 4;
  constexpr Index kMostWindows = Index{1} << 19;  // The reply is then 56 MiB.
  const Index rows = std::max(ceil_div(grid.count.rows, kStripsEach * std::max(workers, 1)),
                              ceil_div(kLeastWindowsTall * grid.window.rows, grid.step.rows));
  return std::min(rows, ceil_div(kMostWindows, grid.count.cols));
}

/// The request for these rows, or an empty one if none of their windows is wanted.
std::string request_for(const Sweep& sweep, Index first_row, Index rows) {
  std::vector<Site> sites;
  for (Index row = first_row; row < first_row + rows; ++row) sweep.place(row, sites);
  if (sites.empty()) return {};
  for (Site& site : sites) site.spot.row -= static_cast<int>(first_row);
  return Message()
      .put(sweep.scene.reference.info().size)
      .put(sweep.scene.secondary.info().size)
      .put(sweep.scene.matching)
      .put(rows_of(sweep.grid, first_row, rows))
      .put(sweep.common)
      .put_all(sites)
      .bytes();
}

/// Whether the sites lie on a grid of this many windows, row by row and from the left, with none twice.
bool lie_in_order(std::span<const Site> sites, Size count) {
  const auto on_grid = [&](const Site& site) {
    return contains(whole(count), {site.spot.row, site.spot.col, 1, 1});
  };
  const auto place = [](const Site& site) { return std::pair(site.spot.row, site.spot.col); };
  return std::ranges::all_of(sites, on_grid) &&
         std::ranges::adjacent_find(sites, std::greater_equal{}, place) == sites.end();
}

}  // namespace

Correlator run_on_cluster(const Sweep& sweep, const OutcomeSink& sink, const Progress& progress) {
  Cluster& cluster = *sweep.scene.cluster;
  const Size count = sweep.grid.count;
  const Index step = strip_rows(sweep.grid, cluster.size());
  const auto rows_from = [&](Index row) { return std::min(step, count.rows - row); };
  StripRecorder strips(sweep, sink);
  const Index first = strips.done();
  std::vector<std::string> requests(ceil_div(count.rows - first, step));
  for (Index row = first; row < count.rows; row += step)
    requests[(row - first) / step] = request_for(sweep, row, rows_from(row));
  std::vector<bool> idle;
  std::ranges::transform(requests, std::back_inserter(idle), &std::string::empty);
  std::erase(requests, "");
  cluster.send(requests);

  Watch watch(progress, count.rows);
  watch.advance(first);
  Correlator correlator = Correlator::direct;
  for (Index row = first; row < count.rows; row += step) {
    SpotOutcomes found;
    if (!idle[(row - first) / step]) {
      const std::string bytes = await_reply(cluster, watch);
      MessageReader reply(bytes);
      found = get_outcomes(reply, {0, 0, rows_from(row), count.cols});
      for (Spot& spot : found.spots) spot.row += static_cast<int>(row);
      correlator = reply.get<Correlator>();
    }
    strips.add(found.spots, found.outcomes, row + rows_from(row));
    watch.advance(rows_from(row));
  }
  watch.report();
  return correlator;
}

ClusterRequest::ClusterRequest(const Scene& images, std::string_view request) : sweep_{images, {}, {}, {}} {
  MessageReader reader(request);
  for (const ImageSource* image : {&images.reference, &images.secondary}) {
    if (reader.get<Size>() != image->info().size)
      throw InputError("the images differ in size from those of the run that asked for this part");
  }
  sweep_.scene.matching = reader.get<Matching>();
  sweep_.grid = reader.get<Grid>();
  sweep_.common = reader.get<CommonSearch>();
  sites_ = reader.get_all<Site>();
  MessageReader::require(lie_in_order(sites_, sweep_.grid.count));
  sweep_.place = [this](Index row, std::vector<Site>& out) {
    const auto own =
        std::ranges::equal_range(sites_, row, {}, [](const Site& site) { return Index{site.spot.row}; });
    out.insert(out.end(), own.begin(), own.end());
  };
}

std::string ClusterRequest::answer(Backend& backend, const Execution& execution,
                                   const Progress& progress) const {
  Message reply;
  const auto gather = [&](std::span<const Spot> spots, std::span<const Outcome> outcomes) {
    put_outcomes(reply, spots, outcomes);
  };
  const Correlator correlator = run(sweep_, backend, execution, {gather}, progress);
  end_outcomes(reply);
  return reply.put(correlator).bytes();
}

}  // namespace subpix::offsets
