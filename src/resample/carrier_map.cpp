#include "resample/estimates.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>

#include "core/gpu.h"
#include "core/median.h"
#include "core/parallel.h"
#include "dsp/cpu/tile.h"
#include "resample/backend.h"

namespace subpix::resample {
namespace {

// A carrier changes slowly with range, so at most this many columns of cells are measured.
constexpr Index kMostColumns = 8;

// A carrier of fewer cycles than this costs a kernel less than the estimate's own noise would.
constexpr float kNegligible = 0.012F;

// A chirp may miss its prediction by this many cycles before a new burst is taken to begin. This serves
// sweeps that are too slow for find_bursts(), such as those of oversampled images.
constexpr float kBurstBreak = 0.2F;

using Row = std::vector<float>;  // A row is empty where nothing was significant.

struct CarrierSamples {
  std::vector<Index> columns;
  std::vector<dsp::Carrier> found;  ///< The carriers of those columns, row by row.
  Index rows = 0;

  [[nodiscard]] std::span<const dsp::Carrier> row(Index i) const {
    return std::span(found).subspan(i * columns.size(), columns.size());
  }
  [[nodiscard]] float rows_between(Index from, Index to) const {
    return static_cast<float>(row(to)[0].origin.row - row(from)[0].origin.row);
  }
};

CarrierSamples sample_carriers(const ImageSource& image, Size cells) {
  CarrierSamples s{{}, {}, cells.rows};
  const Index stride = ceil_div(cells.cols, kMostColumns);
  const Index count = ceil_div(cells.cols, stride);
  for (Index k = 0; k < count; ++k) s.columns.push_back((cells.cols - 1) % stride / 2 + k * stride);
  s.found.resize(cells.rows * count);

  if (gpu::holds(image) && gpu::is_aligned(*image.view())) {
    s.found =
        carriers_on_device(*image.view(), {0, s.columns[0], cells.rows, count}, static_cast<int>(stride));
    return s;
  }
  // Cells are taken in order down the image, which is how compressed files are cheapest to read.
  tbb::enumerable_thread_specific<dsp::cpu::Tile> tiles;
  std::atomic<Index> next = 0;
  parallel_for(std::ssize(s.found), [&](Index /*turn*/) {
    const Index k = next++;
    const Rect support = dsp::carrier_support(k / count, s.columns[k % count], image.info().size);
    dsp::cpu::Tile& tile = tiles.local();
    tbb::this_task_arena::isolate([&] { tile.load(image, support); });
    s.found[k] = tile.carrier(support);
  });
  return s;
}

/// For each row, the median rate around it, if a fair share of the cells there show one.
Row chirp_rates(const CarrierSamples& s) {
  Row rates(s.rows);
  for (Index i = 0; i < s.rows; ++i) {
    Row near;
    std::size_t cells = 0;
    for (Index k = std::max<Index>(i - 2, 0); k < std::min(i + 3, s.rows); ++k) {
      for (const dsp::Carrier& cell : s.row(k)) {
        cells += cell.down != 0 ? 1 : 0;
        if (cell.rate != 0) near.push_back(cell.rate);
      }
    }
    if (!near.empty() && 3 * near.size() > cells) rates[i] = median(near);
  }
  return rates;
}

/// Unwraps one frequency along a row of cells. A cell with no significant frequency, such as calm water,
/// takes its neighbour's.
Row unwrapped_across(std::span<const dsp::Carrier> cells, float dsp::Carrier::*frequency) {
  const auto first =
      std::ranges::find_if(cells, [&](const dsp::Carrier& cell) { return cell.*frequency != 0; });
  if (first == cells.end()) return {};
  Row row;
  float last = (*first).*frequency;
  for (const dsp::Carrier& cell : cells) {
    if (cell.*frequency != 0) last += std::remainder(cell.*frequency - last, 1.0F);
    row.push_back(last);
  }
  return row;
}

/// Centres a run of rows on zero, and averages each cell with its neighbours. They are taken in opposite
/// pairs, which leaves a trend as it is. `lead` is the change from the run's middle to its burst's.
void centre_and_smooth(std::span<Row> run, float lead) {
  const float whole = std::round((median(Row(run.front())) + median(Row(run.back()))) / 2 + lead);
  const std::vector<Row> before(run.begin(), run.end());
  const Index cols = std::ssize(run.front());
  for (Index i = 0; i < std::ssize(run); ++i) {
    for (Index j = 0; j < std::ssize(run[i]); ++j) {
      const Index down = std::min({Index{2}, i, std::ssize(run) - 1 - i});
      const Index across = std::min({Index{1}, j, cols - 1 - j});
      float sum = 0;
      float count = 0;
      for (Index y = -down; y <= down; ++y) {
        if (before[i + y].empty() || before[i - y].empty()) continue;
        for (Index x = j - across; x <= j + across; ++x, ++count) sum += before[i + y][x];
      }
      run[i][j] = sum / count - whole;
    }
  }
}

/// One frequency of every cell sampled, or nothing if it is negligible throughout.
std::vector<Row> frequencies(const CarrierSamples& s, float dsp::Carrier::*frequency, const Row& rates) {
  std::vector<Row> rows(s.rows);
  std::vector<Index> known;
  Row chirps = rates;
  std::erase(chirps, 0.0F);
  const float usual_rate = chirps.empty() ? 0 : median(chirps);
  Index run = 0;
  // Rows with nothing significant, such as sea, are taken as part of the nearest burst.
  Index burst = 0;
  const auto end_run = [&](Index last, Index burst_end) {
    centre_and_smooth(std::span(rows).subspan(run, last + 1 - run),
                      usual_rate * (s.rows_between(run, burst) + s.rows_between(last, burst_end)) / 2);
    burst = burst_end + 1;
  };
  for (Index i = 0; i < s.rows; ++i) {
    rows[i] = unwrapped_across(s.row(i), frequency);
    if (rows[i].empty()) continue;
    if (known.empty()) run = i;
    const Index last = known.empty() ? i : known.back();
    known.push_back(i);
    Row changes = rows[i];
    for (std::size_t j = 0; j < changes.size(); ++j) changes[j] -= rows[last][j];
    const bool chirped = rates[i] != 0 || rates[last] != 0;
    const float rate = chirped && i - last > 1 ? usual_rate : (rates[i] + rates[last]) / 2;
    const float miss = median(changes) - rate * s.rows_between(last, i);
    for (float& value : rows[i]) value -= std::round(miss);
    if (chirped && std::abs(std::remainder(miss, 1.0F)) > kBurstBreak) {
      end_run(last, (last + i) / 2);
      run = i;
    }
  }
  if (known.empty()) return {};
  end_run(known.back(), s.rows - 1);

  double squares = 0;
  for (const Index i : known) {
    for (const float value : rows[i]) squares += value * value + std::pow(rates[i] * dsp::kCarrierRows, 2);
  }
  if (squares < std::pow(kNegligible, 2) * static_cast<double>(known.size() * s.columns.size())) return {};

  for (Index i = 0; i < s.rows; ++i) {
    if (!rows[i].empty()) continue;
    const auto after = std::min(std::ranges::lower_bound(known, i), known.end() - 1);
    const Index nearest = after != known.begin() && i - after[-1] < *after - i ? after[-1] : *after;
    rows[i] = rows[nearest];
    for (float& value : rows[i]) value += rates[nearest] * s.rows_between(nearest, i);
  }
  return rows;
}

/// The frequency at a column of cells. It is linear between the columns sampled, and constant beyond them.
float at_column(const std::vector<Row>& rows, const std::vector<Index>& columns, Index i, Index column) {
  if (rows.empty()) return 0;
  const Index after = std::ranges::upper_bound(columns, column) - columns.begin();
  if (after == 0) return rows[i].front();
  if (after == std::ssize(columns)) return rows[i].back();
  return blend(rows[i][after - 1], rows[i][after],
               static_cast<float>(column - columns[after - 1]) /
                   static_cast<float>(columns[after] - columns[after - 1]));
}

}  // namespace

std::vector<CarrierCell> map_carriers(const ImageSource& image) {
  const Size cells = dsp::carrier_cells(whole(image.info().size), image.info().size).size();
  CarrierSamples s = sample_carriers(image, cells);
  const Row rates = chirp_rates(s);
  // A cell that misses its neighbours' chirp has too few rows of data, and its frequency is not that of its
  // middle.
  for (std::size_t k = 0; k < s.found.size(); ++k) {
    if (s.found[k].rate == 0 && rates[k / s.columns.size()] != 0) s.found[k].down = 0;
  }
  const std::vector<Row> down = frequencies(s, &dsp::Carrier::down, rates);
  const std::vector<Row> across = frequencies(s, &dsp::Carrier::across, Row(s.rows));
  if (down.empty() && across.empty()) return {};

  std::vector<CarrierCell> map;
  map.reserve(cells.area());
  for (Index i = 0; i < cells.rows; ++i) {
    const float rate = down.empty() ? 0 : rates[i];
    const auto to_middle =
        static_cast<float>(i * dsp::kCarrierRows + dsp::kCarrierRows / 2 - s.row(i)[0].origin.row);
    for (Index j = 0; j < cells.cols; ++j)
      map.push_back(
          {at_column(down, s.columns, i, j) + rate * to_middle, rate, at_column(across, s.columns, i, j)});
  }
  return map;
}

}  // namespace subpix::resample
