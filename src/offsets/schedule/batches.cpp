#include "offsets/schedule/batches.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>

#include "offsets/schedule/strategy.h"

namespace subpix::offsets {
namespace {

/// Fills the batch's cells, and returns the share of them that some window needs.
double list_cells(Batch& batch) {
  const CellAxis& down = batch.setup.strategy.down;
  const CellAxis& across = batch.setup.strategy.across;
  const Size cells = batch.setup.strategy.cells(batch.shape);
  batch.cells.assign(cells.area(), {});
  const Window* window = batch.windows.data();
  Index needed = 0;
  for (Index i = 0; i < batch.shape.rows; ++i) {
    for (Index j = 0; j < batch.shape.cols; ++j, ++window) {
      if (window->status != Status::measured) continue;
      for (int y = 0; y < down.span; ++y) {
        Cell* row = &batch.cells[(i * down.per_step + y) * cells.cols + j * across.per_step];
        for (int x = 0; x < across.span; ++x) {
          if (row[x].rows != 0) continue;
          row[x] = {window->row + static_cast<int>(down.start(y)),
                    window->col + static_cast<int>(across.start(x)),
                    down.length(y),
                    across.length(x),
                    window->shift_down,
                    window->shift_across};
          ++needed;
        }
      }
    }
  }
  return static_cast<double>(needed) / static_cast<double>(cells.area());
}

/// Indices of a block's sites, in rising order.
using Sites = std::vector<int>;
enum class Attempt : unsigned char { first, half_lags, wider };

/// Where a site's window lies among all those of its block.
Index place_in_block(const Block& block, int site) {
  const Spot spot = block.sites[site].spot;
  return (spot.row - block.place.row) * block.place.cols + spot.col - block.place.col;
}

/// Makes a batch of the whole block, in which only these sites' windows are wanted. Returns as list_cells().
double list_whole_block(const Block& block, const Sites& sites, const Setup& setup, Batch& batch) {
  batch.setup = setup;
  batch.shape = block.place.size();
  batch.gradients.clear();
  batch.windows.assign(block.place.area(), {0, 0, 0, 0, Status::masked});
  for (const int k : sites) batch.windows[place_in_block(block, k)] = block.windows[k];
  return list_cells(batch);
}

void run_group(const BlockWork& work, const Sites& sites, Size search, bool deformed, Attempt how) {
  Batch& batch = work.memory.batch;
  std::vector<Outcome>& found = work.memory.found;
  batch.half_lags = how == Attempt::half_lags;
  const auto run = [&] {
    found.resize(batch.windows.size());
    work.matcher.match(batch, found, work.watch);
  };
  // A later try counts if it found a peak, even one that a threshold then turned down. To replace a match,
  // its peak must be higher by more than rounding, or the device would decide between two tries at one peak.
  constexpr float kRounding = 1e-4F;
  const auto keep = [&](int site, const Outcome& outcome) {
    const Status status = outcome.match.status;
    const bool peak = status == Status::measured || status == Status::ambiguous || status == Status::weak ||
                      status == Status::uncertain;
    const Match& before = work.outcomes[site].match;
    const bool better = before.status != Status::measured ||
                        std::fabs(outcome.match.peak) > std::fabs(before.peak) + kRounding;
    if (how == Attempt::first || (peak && better)) work.outcomes[site] = outcome;
  };
  const auto run_whole = [&] {
    if (how == Attempt::first && sites.size() == batch.windows.size())
      return work.matcher.match(batch, work.outcomes, work.watch);
    run();
    for (const int k : sites) keep(k, found[place_in_block(work.block, k)]);
  };

  Setup setup = work.setup;
  setup.search = search;
  if (how == Attempt::first && work.sweep.common.dense) {
    list_whole_block(work.block, sites, setup, batch);
    return run_whole();
  }

  const auto choose = [&](Size count, bool shared) {
    return choose_strategy(work.backend, {count, {}, work.sweep.grid.step, setup.window}, search,
                           work.sweep.scene.matching.correlator, shared,
                           work.setup.strategy.correlator == Correlator::fft);
  };
  const CostedStrategy apart = choose({std::ssize(sites), 1}, false);
  const Index surface_bytes = 4 * setup.lags().area() * Index{sizeof(float)};
  if (work.sweep.common.one_shift && surface_bytes * work.block.place.area() <= 2 * work.batch_bytes) {
    const CostedStrategy together = choose(work.block.place.size(), true);
    setup.strategy = together.strategy;
    if (list_whole_block(work.block, sites, setup, batch) * together.nanoseconds < apart.nanoseconds)
      return run_whole();
  }

  setup.strategy = apart.strategy;
  const Index window_bytes = std::max(surface_bytes, work.backend.traits(search).refine_bytes) +
                             (deformed ? 5 * setup.window.area() * Index{sizeof(float)} : 0);
  const Index most = std::max<Index>(work.batch_bytes / window_bytes, 1);
  for (Index first = 0; first < std::ssize(sites); first += most) {
    const std::span<const int> some =
        std::span(sites).subspan(first, std::min(most, std::ssize(sites) - first));
    batch.setup = setup;
    batch.shape = {std::ssize(some), 1};
    batch.windows.clear();
    batch.gradients.clear();
    for (const int k : some) {
      batch.windows.push_back(work.block.windows[k]);
      if (deformed) batch.gradients.push_back(work.block.sites[k].gradient);
    }
    list_cells(batch);
    run();
    for (std::size_t k = 0; k < some.size(); ++k) keep(some[k], found[k]);
  }
}

void fit_sides(const BlockWork& work, const Sites& sites, Size search) {
  Setup setup = work.setup;
  setup.search = search;
  std::vector<SideStart> starts;
  for (const int k : sites) {
    const Site& site = work.block.sites[k];
    const dsp::Vector middle{static_cast<float>(site.shift_down), static_cast<float>(site.shift_across)};
    starts.push_back(
        {work.block.windows[k], {site.side.at - middle, site.gradient}, site.side.sign, site.side.tolerance});
  }
  std::vector<Outcome> found(sites.size());
  work.matcher.fit_sides(setup, starts, found, work.watch);
  for (std::size_t k = 0; k < sites.size(); ++k) work.outcomes[sites[k]] = found[k];
}

/// Tries the windows whose outcomes are chosen, in groups of one reach that are all deformed or all rigid.
template <class Chosen>
void attempt(const BlockWork& work, Chosen chosen, Attempt how) {
  std::map<std::tuple<Index, Index, bool>, Sites> groups;
  for (int k = 0; k < std::ssize(work.outcomes); ++k) {
    if (!std::invoke(chosen, work.outcomes[k])) continue;
    const Site& site = work.block.sites[k];
    const Size search = how == Attempt::wider ? widened(work.sweep, site.search()) : site.search();
    groups[{search.rows, search.cols, site.gradient != Gradient{}}].push_back(k);
  }
  for (const auto& [key, group] : groups) {
    const auto [down, across, deformed] = key;
    if (work.sweep.common.sides) {
      fit_sides(work, group, {down, across});
    } else {
      run_group(work, group, {down, across}, deformed, how);
    }
  }
}

}  // namespace

void match_block(const BlockWork& work) {
  attempt(
      work, [](const Outcome& own) { return own.match.status == Status::measured; }, Attempt::first);
  if (work.sweep.scene.matching.second_search) attempt(work, &Outcome::sharp, Attempt::half_lags);
  if (work.sweep.common.widening > 0) attempt(work, &Outcome::lost, Attempt::wider);
}

}  // namespace subpix::offsets
