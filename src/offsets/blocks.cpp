#include "offsets/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>

#include "core/resources.h"
#include "offsets/mask.h"
#include "offsets/options.h"
#include "offsets/search.h"
#include "subpix/memory.h"

namespace subpix::offsets {
namespace {

/// The size nearest to `wanted`, and no larger, that cuts `count` into nearly equal pieces.
Index evened(Index wanted, Index count) {
  return ceil_div(count, ceil_div(count, wanted));
}

int whole_shift(double offset) {
  // A wild prior only has to land outside the secondary.
  constexpr auto kFar = static_cast<double>(2 * kMaxImageSide);
  return static_cast<int>(std::floor(std::clamp(offset, -kFar, kFar) + 0.5));
}

}  // namespace

Window window_of(const Sweep& sweep, const Site& site, const Grid& grid, Size search) {
  const Pixel first = sweep.grids.front().start;
  Window window = site.window;
  window.row += static_cast<int>(grid.start.row - first.row);
  window.col += static_cast<int>(grid.start.col - first.col);
  const Rect pattern{window.row, window.col, grid.window.rows, grid.window.cols};
  const Rect inside =
      overlap(grown(moved(pattern, window.shift_down, window.shift_across), search.rows, search.cols),
              whole(sweep.secondary.info().size));
  if (window.status == Status::measured && (inside.rows < pattern.rows || inside.cols < pattern.cols ||
                                            !contains(whole(sweep.reference.info().size), pattern))) {
    window.status = Status::outside;
  }
  return window;
}

Index rounded_reach(double reach) {
  const auto pixels = static_cast<Index>(std::ceil(std::clamp<double>(reach, 1, kMaxSearch)));
  return round_up(pixels, std::max<Index>(std::bit_floor(static_cast<std::uint64_t>(pixels)) / 4, 1));
}

BlockCutter::BlockCutter(const Sweep& sweep, const Job& job, const Setup& setup, const Traits& traits,
                         Index memory)
    : sweep_(sweep),
      job_(job),
      setup_(setup),
      grid_(sweep.grids.front()),
      largest_(std::ranges::max(sweep.grids, {}, [](const Grid& grid) { return grid.window.area(); }).window),
      traits_(traits),
      strip_{0, 0, 0, grid_.count.cols} {
  choose_shape(memory);
}

Index BlockCutter::search_bytes(Size windows) const {
  const Size cells = setup_.strategy.cells(windows);
  const Index phases = sweep_.options.second_search ? kHalfPhases : 1;
  const Index surfaces = traits_.keeps_all_cells ? 3 * cells.area() + windows.area()
                                                 : phases * 3 * cells.cols * setup_.strategy.down.span + 1;
  // The correlators' patches and spectra come to about eight floats for each sample of a chip.
  return std::max(surfaces * setup_.lags().area() * Index{sizeof(float)},
                  windows.area() * traits_.refine_bytes) +
         8 * setup_.largest_chip().area() * Index{sizeof(float)} + cells.area() * 64 +
         windows.area() * (setup_.coherent ? 1280 : 768);
}

Index BlockCutter::bytes(Size windows, Size reference, Size secondary) const {
  // Five floats of planes; the samples as read, or decoded; a byte to mark fill; three floats to filter in.
  const auto per_pixel = [](const Input& input) {
    const SampleType type = input.source->info().type;
    return 20 + std::max<Index>(sample_bytes(type), is_complex(type) ? 8 : 4) + 1 +
           (input.prefilters.count > 0 ? 12 : 0);
  };
  return reference.area() * per_pixel(job_.reference) + secondary.area() * per_pixel(job_.secondary) +
         search_bytes(windows) + traits_.fixed_bytes;
}

Index BlockCutter::typical_bytes(Size windows) const {
  const auto input = [&](const Input& image, Size reach) {
    const ImageInfo& info = image.source->info();
    const Size carrier = is_complex(info.type) ? Size{dsp::kCarrierRows, dsp::kCarrierCols} : Size{};
    const auto side = [&](Index extent, Index search, Index cell, Index limit) {
      const Index margin =
          std::max<Index>(kFilterReach + image.prefilters.margin() + image.fill.run + dsp::kCliffSamples,
                          cell) +
          Footprint::kAlignment;
      return std::min(extent + 2 * margin, limit + 2 * (search + Footprint::kAlignment)) +
             2 * (search + kRefineMargin);
    };
    return Size{
        side((windows.rows - 1) * grid_.step.rows + largest_.rows, reach.rows, carrier.rows, info.size.rows),
        side((windows.cols - 1) * grid_.step.cols + largest_.cols, reach.cols, carrier.cols, info.size.cols)};
  };
  return bytes(windows, input(job_.reference, {}), input(job_.secondary, widened(sweep_, setup_.search)));
}

Index BlockCutter::strip_row_bytes() const {
  // Its matches are joined, recorded and merged, each in a copy.
  return grid_.count.cols * static_cast<Index>(sizeof(Site) + 4 * sweep_.grids.size() * sizeof(Match));
}

Index BlockCutter::most_strip_rows(Index memory) const {
  Index rows = memory > 0 ? memory / 4 / strip_row_bytes() : grid_.count.rows;
  // Pixels that a strip reads beyond its windows' steps.
  const Index margin = largest_.rows + 2 * (setup_.search.rows + dsp::kCarrierRows);
  for (const ImageSource* image : {&sweep_.reference, &sweep_.secondary}) {
    if (const auto held = image->rows_at_once()) rows = std::min(rows, (*held - margin) / grid_.step.rows);
  }
  return std::max<Index>(rows, 1);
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
  const Size chip = grown(whole(largest_), setup_.search.rows, setup_.search.cols).size();
  shape_ = {side(traits_.block_pixels.rows, grid_.step.rows, chip.rows, grid_.count.rows),
            side(traits_.block_pixels.cols, grid_.step.cols, chip.cols, grid_.count.cols)};

  shape_.rows = std::min(shape_.rows, most_strip_rows(memory));

  const Index least = typical_bytes({1, 1});
  if (memory > 0) {
    if (const Index needed = least + strip_row_bytes(); memory < needed)
      throw TooLittleMemory("one row of these windows", needed, memory);
    shape_.rows = std::min(shape_.rows, (memory - least) / strip_row_bytes());
    memory -= shape_.rows * strip_row_bytes();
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

void BlockCutter::place_row(Index i, Site* out) {
  const OffsetsOptions& options = sweep_.options;
  const Index count = grid_.count.cols;
  const std::vector<bool> use =
      sweep_.mask != nullptr ? mask_row(*sweep_.mask, grid_, i) : std::vector<bool>(count, true);
  const auto sampled = [&](const OffsetSource* source) {
    std::vector<Offset> row(count, {kNan, kNan});
    if (source != nullptr) source->sample(grid_.centre(i, 0), static_cast<double>(grid_.step.cols), row);
    return row;
  };
  const auto unknown = [](const Offset& value) { return std::isnan(value.down) || std::isnan(value.across); };
  const std::vector<Offset> priors = sampled(sweep_.prior);
  const std::vector<Offset> reaches = sampled(sweep_.search);

  for (Index j = 0; j < count; ++j) {
    const Offset prior = unknown(priors[j]) ? options.prior : priors[j];
    const Pixel corner = grid_.corner(i, j);
    Site& site = out[j];
    bool wanted = use[j];
    site.search = options.search;
    if (const Offset reach = reaches[j]; !unknown(reach)) {
      if (lesser(reach.down, reach.across) < 0 || greater(reach.down, reach.across) > kMaxSearch) {
        throw OptionError(
            "search", fmt::format("{}x{} at pixel {},{} is not from 0 to {} on each axis", reach.down,
                                  reach.across, grid_.centre(i, j).row, grid_.centre(i, j).col, kMaxSearch));
      }
      wanted = wanted && greater(reach.down, reach.across) > 0;
      site.search = {rounded_reach(reach.down), rounded_reach(reach.across)};
    }
    const auto gradient = sweep_.gradients.empty() ? Gradient{} : sweep_.gradients[i * count + j];
    site.gradient = gradient.value_or(Gradient{});
    site.window = {static_cast<int>(corner.row), static_cast<int>(corner.col),
                   whole_shift(prior.down + options.origin_shift.down),
                   whole_shift(prior.across + options.origin_shift.across),
                   wanted && gradient ? Status::measured : Status::masked};
  }
}

void BlockCutter::begin_strip() {
  strip_.row = strip_.end_row();
  strip_.rows = std::min(shape_.rows, grid_.count.rows - strip_.row);
  sites_.resize(strip_.area());
  for (Index i = 0; i < strip_.rows; ++i) place_row(strip_.row + i, &sites_[i * strip_.cols]);
  for (Index j = round_down(strip_.cols - 1, shape_.cols); j >= 0; j -= shape_.cols) {
    pending_.push_back(overlap({strip_.row, j, shape_.rows, shape_.cols}, strip_));
  }
}

void BlockCutter::describe(const Rect& place, Block& block) const {
  block.place = place;
  block.strip_rows = strip_.rows;
  block.sites.clear();
  for (Index i = place.row; i < place.end_row(); ++i) {
    const Site* first = &sites_[(i - strip_.row) * strip_.cols + place.col];
    block.sites.insert(block.sites.end(), first, first + place.cols);
  }
  Rect patterns;
  Rect chips;
  for (const Site& site : block.sites) {
    const Size reach = widened(sweep_, site.search);
    for (const Grid& grid : sweep_.grids) {
      const Window window = window_of(sweep_, site, grid, site.search);
      if (window.status != Status::measured) continue;
      const Rect pattern{window.row, window.col, grid.window.rows, grid.window.cols};
      const Size margin =
          site.gradient == Gradient{} ? Size{} : Deformation(site.gradient).margin(grid.window);
      patterns = hull(patterns, grown(pattern, margin.rows, margin.cols));
      chips = hull(chips, grown(moved(pattern, window.shift_down, window.shift_across),
                                reach.rows + kRefineMargin, reach.cols + kRefineMargin));
    }
  }
  const auto under = [](const Rect& needed, const Input& input) {
    return footprint(needed, input.source->info(), input.fill, input.prefilters.margin());
  };
  block.images = patterns.empty() ? Footprints{}
                                  : Footprints{under(patterns, job_.reference), under(chips, job_.secondary)};
}

bool BlockCutter::is_late(const Rect& place) const {
  const Index round = concurrency_ * shape_.area();
  // A grid of fewer rounds has been cut finely already.
  if (!traits_.thread_per_block || concurrency_ == 1 || grid_.count.area() < 3 * round) return false;
  Index left = (grid_.count.rows - strip_.end_row()) * grid_.count.cols;
  for (const Rect& other : pending_) left += other.area();
  return left < round && 3 * place.area() > 2 * shape_.area();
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
    const Index needed = bytes(place.size(), extent(block.images.reference), extent(block.images.secondary));
    if (place.area() == 1 || (needed <= block_bytes_ && !is_late(place))) break;
    const auto [first, second] = halves(place);
    pending_.push_back(second);
    pending_.push_back(first);
  }
  return true;
}

}  // namespace subpix::offsets
