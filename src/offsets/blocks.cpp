#include "offsets/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "core/resources.h"
#include "subpix/error.h"

namespace subpix::offsets {
namespace {

/// The size nearest to `wanted`, and no larger, that cuts `count` into nearly equal pieces.
Index evened(Index wanted, Index count) {
  return ceil_div(count, ceil_div(count, wanted));
}

/// Whether the mask is non-zero at the centre of each window of a row; the later pixel where two are as near.
std::vector<bool> mask_row(const ImageSource& mask, const Grid& grid, Index i) {
  const ImageInfo& info = mask.info();
  return with_sample_type(info.type, [&]<class T>(T /*type*/) {
    std::vector<T> row(info.size.cols);
    mask.read({grid.corner(i, 0).row + grid.window.rows / 2, 0, 1, info.size.cols}, row.data(),
              info.size.cols * Index{sizeof(T)});
    std::vector<bool> use(grid.count.cols);
    for (Index j = 0; j < grid.count.cols; ++j) {
      if constexpr (!kIsComplex<T>) {
        use[j] = std::fabs(decode(row[grid.corner(i, j).col + grid.window.cols / 2], no_data_of(info))) > 0;
      }
    }
    return use;
  });
}

int whole_shift(double offset) {
  // A wild prior only has to land outside the secondary.
  constexpr auto kFar = static_cast<double>(2 * kMaxImageSide);
  return static_cast<int>(std::floor(std::clamp(offset, -kFar, kFar) + 0.5));
}

}  // namespace

BlockCutter::BlockCutter(const Job& job, const Grid& grid, Offset prior, const OffsetsExtras& extras,
                         const Traits& traits, Index memory)
    : job_(job),
      grid_(grid),
      prior_(prior),
      extras_(extras),
      traits_(traits),
      strip_{0, 0, 0, grid.count.cols} {
  choose_shape(memory);
}

Index BlockCutter::bytes(Size windows, Size reference, Size secondary) const {
  // Five floats of planes; the samples as read, or decoded; a byte to mark fill.
  const auto per_pixel = [](const Input& input) {
    const SampleType type = input.source->info().type;
    return 20 + std::max<Index>(sample_bytes(type), is_complex(type) ? 8 : 4) + 1;
  };
  const Setup& setup = job_.setup;
  const Size cells = setup.strategy.cells(windows);
  const Index surfaces = traits_.keeps_all_cells ? 3 * cells.area() + windows.area()
                                                 : 3 * cells.cols * setup.strategy.down.span + 1;
  // The correlators' patches and spectra come to about eight floats for each sample of a chip.
  return reference.area() * per_pixel(job_.reference) + secondary.area() * per_pixel(job_.secondary) +
         (surfaces * setup.lags().area() + 8 * setup.largest_chip().area()) * Index{sizeof(float)} +
         cells.area() * 64 + windows.area() * 640;
}

Index BlockCutter::typical_bytes(Size windows) const {
  const auto input = [&](const Input& image, Size reach) {
    const ImageInfo& info = image.source->info();
    const Size carrier = is_complex(info.type) ? Size{dsp::kCarrierRows, dsp::kCarrierCols} : Size{};
    const auto side = [&](Index extent, Index search, Index cell, Index limit) {
      const Index margin =
          std::max<Index>(kFilterReach + image.fill.run + dsp::kCliffSamples, cell) + Footprint::kAlignment;
      return std::min(extent + 2 * margin, limit + 2 * (search + Footprint::kAlignment)) +
             2 * (search + kRefineMargin);
    };
    return Size{side((windows.rows - 1) * grid_.step.rows + grid_.window.rows, reach.rows, carrier.rows,
                     info.size.rows),
                side((windows.cols - 1) * grid_.step.cols + grid_.window.cols, reach.cols, carrier.cols,
                     info.size.cols)};
  };
  return bytes(windows, input(job_.reference, {}), input(job_.secondary, job_.setup.search));
}

void BlockCutter::choose_shape(Index memory) {
  // Enough windows to make a block's fixed costs small, and few enough to report progress and stop promptly.
  const Index most_windows = traits_.block_pixels.area() / 128;
  const auto side = [](Index pixels, Index step, Index chip, Index count) {
    // Windows far apart are read one by one. Otherwise a block is several chips wide, so that little of it
    // is margin that its neighbours condition too.
    if (step > 4 * (chip + dsp::kCarrierCols)) return Index{1};
    return std::clamp<Index>(std::max(pixels, 3 * chip) / step, 1, count);
  };
  const Size chip = job_.setup.chip({}).size();
  shape_ = {side(traits_.block_pixels.rows, grid_.step.rows, chip.rows, grid_.count.rows),
            side(traits_.block_pixels.cols, grid_.step.cols, chip.cols, grid_.count.cols)};

  const Index least = typical_bytes({1, 1});
  if (memory > 0 && memory < least) {
    throw OptionError("memory",
                      fmt::format("one window of these sizes needs {} MiB", ceil_div(least, 1 << 20)));
  }
  concurrency_ = traits_.most_blocks;
  block_bytes_ = std::max(traits_.block_bytes, least);
  if (memory > 0) {
    concurrency_ = static_cast<int>(std::min<Index>(concurrency_, memory / least));
    block_bytes_ = std::min(block_bytes_, memory / concurrency_);
  }

  const auto blocks = [&] {
    return ceil_div(grid_.count.rows, shape_.rows) * ceil_div(grid_.count.cols, shape_.cols);
  };
  // A small grid is cut finer, within reason, so that every thread has work to the end.
  const auto starves = [&] {
    return concurrency_ > 1 && blocks() < Index{2} * concurrency_ && shape_.area() > most_windows / 128;
  };
  while (shape_.area() > 1 &&
         (typical_bytes(shape_) > block_bytes_ || shape_.area() > most_windows || starves())) {
    // Rows are contiguous in files, so blocks stay wider than they are tall.
    const bool rows = shape_.cols == 1 ||
                      (shape_.rows > 1 && 2 * shape_.rows * grid_.step.rows > shape_.cols * grid_.step.cols);
    Index& longer = rows ? shape_.rows : shape_.cols;
    longer = longer * 3 / 4;
  }
  shape_ = {evened(shape_.rows, grid_.count.rows), evened(shape_.cols, grid_.count.cols)};
}

void BlockCutter::place_row(Index i, Window* out) {
  const Setup& setup = job_.setup;
  const Index count = grid_.count.cols;
  const std::vector<bool> use =
      extras_.mask != nullptr ? mask_row(*extras_.mask, grid_, i) : std::vector<bool>(count, true);
  std::vector<Offset> priors(count, prior_);
  if (extras_.prior != nullptr)
    extras_.prior->sample(grid_.centre(i, 0), static_cast<double>(grid_.step.cols), priors);

  for (Index j = 0; j < count; ++j) {
    const Offset prior = std::isnan(priors[j].down) || std::isnan(priors[j].across) ? prior_ : priors[j];
    const Pixel corner = grid_.corner(i, j);
    Window& window = out[j];
    window = {static_cast<int>(corner.row), static_cast<int>(corner.col),
              whole_shift(prior.down + setup.origin_shift.down),
              whole_shift(prior.across + setup.origin_shift.across),
              use[j] ? Status::measured : Status::masked};
    const Rect inside = overlap(setup.chip(window), whole(setup.secondary));
    if (use[j] && (inside.rows < grid_.window.rows || inside.cols < grid_.window.cols))
      window.status = Status::outside;
  }
}

void BlockCutter::begin_strip() {
  strip_.row = strip_.end_row();
  strip_.rows = std::min(shape_.rows, grid_.count.rows - strip_.row);
  windows_.resize(strip_.area());
  for (Index i = 0; i < strip_.rows; ++i) place_row(strip_.row + i, &windows_[i * strip_.cols]);
  for (Index j = round_down(strip_.cols - 1, shape_.cols); j >= 0; j -= shape_.cols) {
    pending_.push_back(overlap({strip_.row, j, shape_.rows, shape_.cols}, strip_));
  }
}

void BlockCutter::describe(const Rect& place, Block& block) const {
  block.place = place;
  block.windows.clear();
  for (Index i = place.row; i < place.end_row(); ++i) {
    const Window* first = &windows_[(i - strip_.row) * strip_.cols + place.col];
    block.windows.insert(block.windows.end(), first, first + place.cols);
  }
  Rect patterns;
  Rect chips;
  for (const Window& window : block.windows) {
    if (window.status != Status::measured) continue;
    patterns = hull(patterns, job_.setup.pattern(window));
    chips = hull(chips, job_.setup.chip(window));
  }
  block.reference = block.secondary = {};
  if (patterns.empty()) return;
  block.reference = footprint(patterns, job_.reference.source->info(), job_.reference.fill);
  block.secondary = footprint(grown(chips, kRefineMargin, kRefineMargin), job_.secondary.source->info(),
                              job_.secondary.fill);
}

void BlockCutter::list_cells(Block& block) const {
  block.cells.clear();
  if (block.reference.planes.empty()) return;
  const CellAxis& down = job_.setup.strategy.down;
  const CellAxis& across = job_.setup.strategy.across;
  const Size cells = job_.setup.strategy.cells(block.place.size());
  block.cells.resize(cells.area());
  const Window* window = block.windows.data();
  for (Index i = 0; i < block.place.rows; ++i) {
    for (Index j = 0; j < block.place.cols; ++j, ++window) {
      if (window->status != Status::measured) continue;
      for (int y = 0; y < down.span; ++y) {
        Cell* row = &block.cells[(i * down.per_step + y) * cells.cols + j * across.per_step];
        for (int x = 0; x < across.span; ++x) {
          if (row[x].rows != 0) continue;
          row[x] = {window->row + static_cast<int>(down.start(y)),
                    window->col + static_cast<int>(across.start(x)),
                    down.length(y),
                    across.length(x),
                    window->shift_down,
                    window->shift_across};
        }
      }
    }
  }
}

bool BlockCutter::next(Block& block) {
  if (pending_.empty()) {
    if (strip_.end_row() == grid_.count.rows) return false;
    begin_strip();
  }
  while (true) {
    const Rect place = pending_.back();
    pending_.pop_back();
    describe(place, block);
    // Priors that scatter make a block reach across much of the secondary; halves of it reach less.
    const auto extent = [](const Footprint& f) { return hull(f.planes, f.input).size(); };
    if (place.area() == 1 ||
        bytes(place.size(), extent(block.reference), extent(block.secondary)) <= block_bytes_)
      break;
    const auto [first, second] = halves(place);
    pending_.push_back(second);
    pending_.push_back(first);
  }
  list_cells(block);
  return true;
}

}  // namespace subpix::offsets
