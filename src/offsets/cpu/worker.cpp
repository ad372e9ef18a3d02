#include "offsets/cpu/worker.h"

#include "offsets/cpu/surface.h"
#include "offsets/match.h"

namespace subpix::offsets::cpu {
namespace {

using dsp::cpu::Patch;

/// With room for the vectors that overrun a surface.
Index surface_floats(const Setup& setup) {
  return round_up(setup.lags().area(), kMaxLanes) + 2 * kMaxLanes;
}

}  // namespace

void Worker::begin(const Job& job) {
  job_ = job;
  const Setup& setup = job.setup;
  Size capacity = setup.largest_chip();
  fft_.reset();
  if (setup.strategy.correlator == Correlator::fft) capacity = fft_.emplace(capacity).padded();
  pattern_ = Patch(capacity);
  chip_ = Patch(capacity);
  const Size part{2 * ceil_div(setup.window.rows, kPartsPerSide),
                  2 * ceil_div(setup.window.cols, kPartsPerSide)};
  fine_pattern_ = Patch(part);
  fine_chip_ = Patch(FineRequest{}.chip(whole(part)).size());
  surface_.reserve(surface_floats(setup));
}

void Worker::search_cell(const Cell& cell, const CellStore& store, int index) {
  const Rect pattern = cell.pattern();
  CellLevels& levels = store.levels[index];
  reference_.prepare(pattern);
  const dsp::cpu::Mean pattern_mean = dsp::cpu::mean(reference_.planes().coarse, pattern);
  levels = {static_cast<float>(pattern.area()), pattern_mean.value, kNan, 0, false};
  if (pattern_mean.count < pattern.area()) return;
  pattern_.assign(reference_.planes().coarse, pattern, pattern_mean.value, Patch::Gaps::keep);
  levels.pattern_squares = dsp::cpu::moments(pattern_).squares;

  const Rect chip = cell.chip(job_.setup.search);
  secondary_.prepare(grown(chip, kRefineMargin, kRefineMargin));
  const dsp::cpu::Mean chip_mean = dsp::cpu::mean(secondary_.planes().coarse, chip);
  levels.chip_level = chip_mean.value;
  levels.chip_has_gaps = chip_mean.count < chip.area();
  chip_.assign(secondary_.planes().coarse, chip, chip_mean.value, Patch::Gaps::zero);

  if (fft_) {
    fft_->correlate(pattern_, chip_, store.cross(index));
  } else {
    dsp::cpu::correlate_direct(pattern_, chip_, store.cross(index));
  }
  dsp::cpu::box_sums(chip_, pattern.size(), store.sums(index), store.squares(index), box_scratch_);
}

Search Worker::search_window(const WindowCells& cells) {
  const CellLevels levels = join(cells);
  if (const Status status = screen(levels); status != Status::measured) return failed_search(status);
  join_surface(cells, levels, job_.setup.lags().area(), surface_.data());
  return read_surface(Solo{}, job_.setup, surface_.data(), cells, levels);
}

void Worker::sum_parts(const FineRequest& request) {
  for (int index = 0; index < kParts; ++index) {
    const Rect part = fine_part(request.window, index);
    fine_pattern_.assign(reference_.planes().fine, part, request.pattern_level, Patch::Gaps::keep);
    fine_chip_.assign(secondary_.planes().fine, request.chip(part), request.chip_level, Patch::Gaps::keep);
    PartSums& out = workspace_.parts[index];
    const dsp::cpu::Moments pattern = dsp::cpu::moments(fine_pattern_);
    out.pattern[0] = pattern.sum;
    out.pattern[1] = pattern.squares;
    dsp::cpu::correlate_direct(fine_pattern_, fine_chip_, out.cross);
    dsp::cpu::box_sums(fine_chip_, part.size(), out.sums, out.squares, box_scratch_);
  }
}

void Worker::match(const Block& block, std::span<Match> out, Watch& watch) {
  const Setup& setup = job_.setup;
  const Strategy& strategy = setup.strategy;
  reference_.load(job_.reference, block.reference, setup.filter);
  secondary_.load(job_.secondary, block.secondary, setup.filter);

  const auto cols = static_cast<int>(strategy.across.count(block.place.cols));
  const Index held = Index{strategy.down.span} * cols;
  levels_.resize(held);
  const CellStore store{levels_.data(), cell_surfaces_.reserve(3 * held * surface_floats(setup)),
                        surface_floats(setup), strategy.down.span, cols};

  // Each cell is searched just before its first window, which then finds its pixels and sums in cache.
  for (int i = 0; i < block.place.rows; ++i) {
    for (int j = 0; j < block.place.cols; ++j) {
      const WindowCells cells = strategy.cells_of(store, i, j);
      for (int y = cells.row + (i == 0 ? 0 : cells.rows - strategy.down.per_step); y < cells.row + cells.rows;
           ++y) {
        for (int x = cells.col + (j == 0 ? 0 : cells.cols - strategy.across.per_step);
             x < cells.col + cells.cols; ++x) {
          const Cell& cell = block.cells[Index{y} * cols + x];
          if (cell.rows != 0) search_cell(cell, store, store.index(y, x));
          watch.advance(0);
        }
      }
      const Index index = i * block.place.cols + j;
      const Window& window = block.windows[index];
      const Search search =
          window.status == Status::measured ? search_window(cells) : failed_search(window.status);
      out[index] = match_window(setup, window, search, workspace_,
                                [&](const FineRequest& request) { sum_parts(request); });
      watch.advance(1);
    }
  }
}

}  // namespace subpix::offsets::cpu
