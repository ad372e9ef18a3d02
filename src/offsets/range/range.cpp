#include "offsets/range/range.h"

#include <algorithm>

namespace subpix::offsets {

bool is_within_reach(const Scene& scene, const Grid& grid, const SearchAreas& areas,
                     const Execution& execution) {
  constexpr Index kProbesPerSide = 4;

  const Size count{std::min(grid.count.rows, kProbesPerSide), std::min(grid.count.cols, kProbesPerSide)};
  const Size stride{grid.count.rows / count.rows, grid.count.cols / count.cols};
  const Grid probes{count,
                    grid.corner(stride.rows / 2, stride.cols / 2),
                    {stride.rows * grid.step.rows, stride.cols * grid.step.cols},
                    grid.window};
  Scene local{scene.reference, scene.secondary, scene.mask, scene.matching};
  local.matching.with.coherent = local.matching.with.shapes = false;
  local.matching.correlator = Correlator::automatic;

  Index tried = 0;
  Index measured = 0;
  const auto place = [&](Index row, std::span<Site> out) { areas.place(local, probes, row, out); };
  const auto count_rows = [&](Index /*first_row*/, std::span<const Outcome> rows) {
    for (const Outcome& outcome : rows) {
      tried += outcome.blank || outcome.match.status == Status::masked ? 0 : 1;
      // A pattern that repeats within the reach would only have more rivals beyond it.
      measured +=
          outcome.match.status == Status::measured || outcome.match.status == Status::ambiguous ? 1 : 0;
    }
  };
  run({local, probes, areas.common(), place}, *cpu_backend(execution.threads), execution, count_rows, {});
  return 2 * measured >= tried;
}

}  // namespace subpix::offsets
