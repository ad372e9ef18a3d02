#include "offsets/batches.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "offsets/strategy.h"

namespace subpix::offsets {
namespace {

/// Returns the share of the cells that some window needs.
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

}  // namespace

/// One size of window in one block.
struct Batcher::Task {
  const Block& block;
  const Grid& grid;
  Matcher& matcher;
  std::vector<Outcome>& outcomes;  ///< For each site.
  Watch& watch;
};

std::vector<std::vector<Match>> Batcher::skipped(const Block& block) const {
  std::vector<std::vector<Match>> all(sweep_.grids.size(), std::vector<Match>(block.sites.size()));
  for (std::size_t g = 0; g < all.size(); ++g) {
    for (std::size_t k = 0; k < block.sites.size(); ++k)
      all[g][k].status = window_of(sweep_, block.sites[k], sweep_.grids[g], block.sites[k].search).status;
  }
  return all;
}

void Batcher::match(const Block& block, Matcher& matcher, std::vector<std::vector<Match>>& matches,
                    Watch& watch) const {
  const auto count = static_cast<int>(block.sites.size());
  std::vector<bool> solved(count);
  std::vector<Outcome> outcomes(count);
  for (std::size_t g = 0; g < matches.size(); ++g) {
    Sites sites;
    for (int k = 0; k < count; ++k) {
      if (g >= sweep_.everywhere && solved[k]) matches[g][k].status = Status::masked;
      if (matches[g][k].status == Status::measured) sites.push_back(k);
    }
    const auto those = [&](bool Outcome::*flag) {
      Sites some;
      std::ranges::copy_if(sites, std::back_inserter(some), [&](int k) { return outcomes[k].*flag; });
      return some;
    };
    const Task task{block, sweep_.grids[g], matcher, outcomes, watch};
    attempt(task, sites, Try::first);
    if (sweep_.options.second_search) attempt(task, those(&Outcome::sharp), Try::half_lags);
    if (sweep_.widening > 0) attempt(task, those(&Outcome::lost), Try::wider);
    for (const int k : sites) {
      matches[g][k] = outcomes[k].match;
      if (matches[g][k].status == Status::measured) solved[k] = true;
    }
  }
}

void Batcher::attempt(const Task& task, const Sites& sites, Try how) const {
  std::map<std::tuple<Index, Index, bool>, Sites> groups;
  for (const int k : sites) {
    const Site& site = task.block.sites[k];
    const Size search = how == Try::wider ? widened(sweep_, site.search) : site.search;
    groups[{search.rows, search.cols, site.gradient != Gradient{}}].push_back(k);
  }
  for (const auto& [key, group] : groups)
    run_group(task, group, {std::get<0>(key), std::get<1>(key)}, std::get<2>(key), how);
}

Batch Batcher::whole_block(const Task& task, const Sites& sites, const Setup& setup) const {
  Batch batch{setup, task.block.place.size(), {}, {}, {}};
  batch.windows.assign(task.block.sites.size(), {0, 0, 0, 0, Status::masked});
  for (const int k : sites)
    batch.windows[k] = window_of(sweep_, task.block.sites[k], task.grid, setup.search);
  return batch;
}

void Batcher::run_group(const Task& task, const Sites& sites, Size search, bool deformed, Try how) const {
  std::vector<Outcome> found;
  const auto run = [&](Batch& batch) {
    batch.half_lags = how == Try::half_lags;
    found.resize(batch.windows.size());
    task.matcher.match(batch, found, task.watch);
  };
  // A later try counts if it found a peak, even one that a threshold then turned down. To replace a match,
  // its peak must be higher by more than rounding, or the device would decide between two tries at one peak.
  constexpr float kRounding = 1e-4F;
  const auto keep = [&](int site, const Outcome& outcome) {
    const Status status = outcome.match.status;
    const bool peak = status == Status::measured || status == Status::ambiguous || status == Status::weak ||
                      status == Status::uncertain;
    const Match& before = task.outcomes[site].match;
    const bool better = before.status != Status::measured || outcome.match.peak > before.peak + kRounding;
    if (how == Try::first || (peak && better)) task.outcomes[site] = outcome;
  };
  const auto run_whole = [&](Batch& batch) {
    run(batch);
    for (const int k : sites) keep(k, found[k]);
  };

  Setup setup = setup_;
  setup.window = task.grid.window;
  setup.search = search;
  if (how == Try::first && !deformed && setup.window == setup_.window && search == setup_.search &&
      sweep_.search == nullptr && sweep_.gradients.empty()) {
    Batch batch = whole_block(task, sites, setup);
    list_cells(batch);
    return run_whole(batch);
  }

  const auto choose = [&](Size count, bool shared) {
    return choose_strategy(backend_, {count, {}, task.grid.step, setup.window}, search,
                           sweep_.options.correlator, shared, setup_.strategy.correlator == Correlator::fft);
  };
  const Choice apart = choose({std::ssize(sites), 1}, false);
  const Index surface_bytes = 4 * setup.lags().area() * Index{sizeof(float)};
  if (sweep_.one_shift() && surface_bytes * task.block.place.area() <= 2 * batch_bytes_) {
    const Choice together = choose(task.block.place.size(), true);
    setup.strategy = together.strategy;
    Batch batch = whole_block(task, sites, setup);
    if (list_cells(batch) * together.nanoseconds < apart.nanoseconds) return run_whole(batch);
  }

  setup.strategy = apart.strategy;
  const Index window_bytes = std::max(surface_bytes, backend_.traits(search).refine_bytes) +
                             (deformed ? 5 * setup.window.area() * Index{sizeof(float)} : 0);
  const Index most = std::max<Index>(batch_bytes_ / window_bytes, 1);
  for (Index first = 0; first < std::ssize(sites); first += most) {
    const std::span<const int> some =
        std::span(sites).subspan(first, std::min(most, std::ssize(sites) - first));
    Batch batch{setup, {std::ssize(some), 1}, {}, {}, {}};
    for (const int k : some) {
      batch.windows.push_back(window_of(sweep_, task.block.sites[k], task.grid, search));
      if (deformed) batch.gradients.push_back(task.block.sites[k].gradient);
    }
    list_cells(batch);
    run(batch);
    for (std::size_t k = 0; k < some.size(); ++k) keep(some[k], found[k]);
  }
}

}  // namespace subpix::offsets
