#include "offsets/schedule/strategy.h"

#include <cmath>
#include <optional>
#include <vector>

#include "dsp/fft.h"
#include "subpix/error.h"

namespace subpix::offsets {
namespace {

std::vector<CellAxis> cuts(Index window, Index step, bool one_shift) {
  std::vector<CellAxis> found{CellAxis::unshared(static_cast<int>(window), static_cast<int>(step))};
  if (one_shift && window > step)
    found.push_back(CellAxis::shared(static_cast<int>(window), static_cast<int>(step)));
  return found;
}

double padded_area(Size size, Size tile) {
  return static_cast<double>(round_up(size.rows, tile.rows) * round_up(size.cols, tile.cols));
}

double cost(const Strategy& strategy, const Grid& grid, Size search, const SearchCosts& costs) {
  const Size lags{2 * search.rows + 1, 2 * search.cols + 1};
  const Size largest = strategy.largest_cell();
  const auto points = static_cast<double>(dsp::smooth_length(largest.rows + lags.rows - 1) *
                                          dsp::smooth_length(largest.cols + lags.cols - 1));
  const bool by_fft = strategy.correlator == Correlator::fft;

  double each_step = 0;
  for (int i = 0; i < strategy.down.per_step; ++i) {
    for (int j = 0; j < strategy.across.per_step; ++j) {
      const Size cell{strategy.down.length(i), strategy.across.length(j)};
      const Size chip{cell.rows + lags.rows - 1, cell.cols + lags.cols - 1};
      each_step += costs.cell + costs.cell_sample * static_cast<double>(chip.area() + lags.area());
      each_step += by_fft ? costs.fft_butterfly * points * std::log2(points)
                          : costs.direct_product * padded_area(cell, costs.direct_cell_tile) *
                                padded_area(lags, costs.direct_lag_tile);
    }
  }
  const double steps = static_cast<double>(strategy.cells(grid.count).area()) /
                       (strategy.down.per_step * strategy.across.per_step);
  const double joins = static_cast<double>(grid.count.area()) * static_cast<double>(lags.area()) *
                       strategy.down.span * strategy.across.span;
  return steps * each_step + joins * costs.join + (by_fft ? costs.fft_start : 0);
}

CostedStrategy cheapest(const Grid& grid, Size search, Correlator wanted, bool one_shift,
                        const SearchCosts& costs) {
  std::optional<CostedStrategy> best;
  for (const Correlator correlator : {Correlator::direct, Correlator::fft}) {
    if (wanted != Correlator::automatic && wanted != correlator) continue;
    for (const CellAxis& down : cuts(grid.window.rows, grid.step.rows, one_shift)) {
      for (const CellAxis& across : cuts(grid.window.cols, grid.step.cols, one_shift)) {
        const Strategy strategy{correlator, down, across};
        const double nanoseconds = cost(strategy, grid, search, costs);
        if (!best || nanoseconds < best->nanoseconds) best = {strategy, nanoseconds};
      }
    }
  }
  return best.value();
}

}  // namespace

CostedStrategy choose_strategy(const Backend& backend, const Grid& grid, Size search, Correlator wanted,
                               bool one_shift, bool fft_started) {
  SearchCosts costs = backend.traits(search).costs;
  if (fft_started) costs.fft_start = 0;
  const CostedStrategy best = cheapest(grid, search, wanted, one_shift, costs);
  if (best.strategy.correlator == Correlator::direct || backend.has_fft()) return best;
  if (wanted == Correlator::fft)
    throw OptionError("correlator", "fft on the GPU needs cuFFT, which is not installed");
  return cheapest(grid, search, Correlator::direct, one_shift, costs);
}

}  // namespace subpix::offsets
