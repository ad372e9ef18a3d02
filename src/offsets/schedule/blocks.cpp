#include "offsets/schedule/blocks.h"

#include <algorithm>

#include "offsets/refine/match.h"
#include "subpix/memory.h"

namespace subpix::offsets {
namespace {

/// The size nearest to `wanted`, and no larger, that cuts `count` into nearly equal pieces.
Index evened(Index wanted, Index count) {
  return ceil_div(count, ceil_div(count, wanted));
}

/// The pixels beyond an image's planes that its prefilters, or coherent matching, read.
Index extra_margin(const Input& input, const Setup& setup) {
  const Size coherent = setup.with.coherent ? coherent_margin(setup) : Size{};
  return input.prefilters.margin() + std::max(coherent.rows, coherent.cols);
}

/// Whether enough of a window could be in an image, if it lies anywhere in `area`.
bool fits(const Rect& area, Size window, Size image) {
  const Rect inside = overlap(area, whole(image));
  const Size most{std::min(inside.rows, window.rows), std::min(inside.cols, window.cols)};
  return !inside.empty() &&
         static_cast<float>(most.area()) >= kLeastPresent * static_cast<float>(window.area());
}

}  // namespace

BlockCutter::BlockCutter(const Sweep& sweep, const SweepInputs& inputs, const Setup& setup,
                         const BackendTraits& traits, Index memory)
    : sweep_(sweep),
      inputs_(inputs),
      setup_(setup),
      grid_(sweep.grid),
      traits_(traits),
      strip_{0, 0, 0, grid_.count.cols} {
  choose_shape(memory);
}

Index BlockCutter::search_bytes(Size windows) const {
  const Size cells = setup_.strategy.cells(windows);
  const Index phases = sweep_.scene.matching.second_search ? kHalfPhases : 1;
  const Index surfaces = traits_.keeps_all_cells ? 3 * cells.area() + windows.area()
                                                 : phases * 3 * cells.cols * setup_.strategy.down.span + 1;
  // The correlators' patches and spectra come to about eight floats for each sample of a cell's chip, and
  // twelve for each of a window's that has gaps.
  const Size chip = grown(whole(setup_.window), setup_.search.rows, setup_.search.cols).size();
  // On the CPU, the fit of a shape copies three floats for each of its samples, and the secondary's half
  // pixels.
  const Index copied =
      traits_.thread_per_block ? (setup_.moduli ? 12 : 3) * setup_.window.area() + 4 * chip.area() : 0;
  return std::max(surfaces * setup_.lags().area() * Index{sizeof(float)},
                  windows.area() * traits_.refine_bytes) +
         (8 * setup_.largest_chip().area() + 12 * chip.area() + copied) * Index{sizeof(float)} +
         cells.area() * 64 + windows.area() * (setup_.with.coherent ? 1792 : 1024);
}

Index BlockCutter::bytes(Size windows, Size reference, Size secondary) const {
  // A pixel takes five floats of planes, its sample as read or decoded, and a byte each to mark fill and
  // gaps. Filtering takes three more floats, and on the GPU an unfiltered real image takes one and complex128
  // two. A mask is held as read and as decoded.
  const auto per_pixel = [](const Input& input) {
    const SampleType type = input.source->info().type;
    return 20 + std::max<Index>(sample_bytes(type), is_complex(type) ? 8 : 4) + 2 +
           (input.prefilters.count > 0 ? 12 : (is_complex(type) ? (is_double(type) ? 8 : 0) : 4)) +
           (input.mask != nullptr ? 4 + sample_bytes(input.mask->info().type) : 0);
  };
  return reference.area() * per_pixel(inputs_.reference) + secondary.area() * per_pixel(inputs_.secondary) +
         search_bytes(windows) + traits_.fixed_bytes;
}

Index BlockCutter::typical_bytes(Size windows) const {
  const auto input = [&](const Input& image, Size reach) {
    const ImageInfo& info = image.source->info();
    const Size carrier = is_complex(info.type) ? Size{dsp::kCarrierRows, dsp::kCarrierCols} : Size{};
    const auto side = [&](Index extent, Index search, Index cell, Index limit) {
      const Index margin =
          std::max<Index>(input_margin(info, image.fill) + extra_margin(image, setup_), cell) +
          Footprint::kAlignment;
      return std::min(extent + 2 * margin, limit + 2 * (search + Footprint::kAlignment)) +
             2 * (search + kSlopeMargin);
    };
    return Size{side((windows.rows - 1) * grid_.step.rows + grid_.window.rows, reach.rows, carrier.rows,
                     info.size.rows),
                side((windows.cols - 1) * grid_.step.cols + grid_.window.cols, reach.cols, carrier.cols,
                     info.size.cols)};
  };
  const Size search = widened(sweep_, setup_.search);
  const Size shape = shape_margin(setup_, {});
  return bytes(windows, input(inputs_.reference, {}),
               input(inputs_.secondary, {search.rows + shape.rows, search.cols + shape.cols}));
}

Index BlockCutter::expected_bytes() const {
  const Index blocks = tiles_under(whole(grid_.count), shape_).area();
  return std::min<Index>(concurrency_, blocks) * typical_bytes(shape_) * 5 / 4;
}

Index BlockCutter::strip_row_bytes() const {
  // A strip's outcomes are recorded and judged, each in a copy that may hold twice what it needs.
  return grid_.count.cols * static_cast<Index>(sizeof(Site) + 4 * sizeof(Outcome));
}

Index BlockCutter::most_strip_rows(Index memory) const {
  Index rows = memory > 0 ? memory / 4 / strip_row_bytes() : grid_.count.rows;
  // A strip reads this many pixels beyond its windows' steps.
  const Index margin = grid_.window.rows + 2 * (setup_.search.rows + dsp::kCarrierRows);
  for (const ImageSource* image : {&sweep_.scene.reference, &sweep_.scene.secondary}) {
    if (const auto held = image->rows_at_once()) rows = std::min(rows, (*held - margin) / grid_.step.rows);
  }
  return std::max<Index>(rows, 1);
}

void BlockCutter::choose_shape(Index memory) {
  // This is enough windows to make a block's fixed costs small, and few enough to report progress and stop
  // promptly.
  const Index most_windows = traits_.block_pixels.area() / 128;
  const auto side = [](Index pixels, Index step, Index chip, Index count) {
    // Windows far apart are read one by one. Otherwise a block is several chips wide, so that little of it
    // is margin that its neighbours condition too.
    if (step > 4 * (chip + dsp::kCarrierCols)) return Index{1};
    return std::clamp<Index>(std::max(pixels, 3 * chip) / step, 1, count);
  };
  const Size chip = grown(whole(grid_.window), setup_.search.rows, setup_.search.cols).size();
  shape_ = {side(traits_.block_pixels.rows, grid_.step.rows, chip.rows, grid_.count.rows),
            side(traits_.block_pixels.cols, grid_.step.cols, chip.cols, grid_.count.cols)};

  shape_.rows = std::min(shape_.rows, most_strip_rows(memory));

  const Index least = typical_bytes({1, 1});
  if (memory > 0) {
    // It asks for an eighth more than it needs, since a later sweep may need a little more than this one.
    if (const Index needed = least + strip_row_bytes(); memory < needed)
      throw TooLittleMemory("one row of these windows", needed + needed / 8, memory);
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

void BlockCutter::begin_strip() {
  strip_.row = strip_.end_row();
  const Index left = grid_.count.rows - strip_.row;
  strip_.rows = std::min(shape_.rows, left);
  // A device that takes whole blocks idles while the last one is delivered, so that one is kept short.
  if (!traits_.thread_per_block && sweep_.common.dense && strip_.row > 0 && left <= shape_.rows &&
      2 * left > shape_.rows)
    strip_.rows -= left / 4;
  sites_.resize(strip_.rows);
  for (Index row = strip_.row; std::vector<Site> & own : sites_) {
    own.clear();
    own.reserve(sweep_.common.dense ? strip_.cols : 0);
    sweep_.place(row++, own);
  }
  for (Index j = round_down(strip_.cols - 1, shape_.cols); j >= 0; j -= shape_.cols) {
    pending_.push_back(overlap({strip_.row, j, shape_.rows, shape_.cols}, strip_));
  }
}

void BlockCutter::describe(const Rect& place, Block& block) const {
  block.place = place;
  block.sites.clear();
  block.windows.clear();
  block.sites.reserve(sweep_.common.dense ? place.area() : 0);
  for (const std::vector<Site>& row : std::span(sites_).subspan(place.row - strip_.row, place.rows)) {
    const auto from = [&](Index col) {
      return std::ranges::lower_bound(row, col, {}, [](const Site& site) { return site.spot.col; });
    };
    block.sites.insert(block.sites.end(), from(place.col), from(place.end_col()));
  }
  block.windows.reserve(block.sites.size());

  const Size reference = sweep_.scene.reference.info().size;
  const Size secondary = sweep_.scene.secondary.info().size;
  Rect patterns;
  Rect chips;
  Size around;
  Size beyond;
  for (const Site* last = nullptr; const Site& site : block.sites) {
    const Pixel corner = grid_.corner(site.spot.row, site.spot.col);
    const Rect pattern{corner.row, corner.col, grid_.window.rows, grid_.window.cols};
    const Rect match = moved(pattern, site.shift_down, site.shift_across);
    const bool inside = fits(pattern, grid_.window, reference) &&
                        fits(grown(match, site.reach_down, site.reach_across), grid_.window, secondary);
    block.windows.push_back({static_cast<int>(corner.row), static_cast<int>(corner.col), site.shift_down,
                             site.shift_across, inside ? Status::measured : Status::outside, site.curved});
    if (!inside) continue;
    if (last == nullptr || site.gradient != last->gradient || site.search() != last->search()) {
      around = site.gradient == Gradient{} ? Size{kSlopeMargin, kSlopeMargin}
                                           : Deformation(site.gradient).margin(grid_.window);
      const Size reach = widened(sweep_, site.search());
      const Size shape = shape_margin(setup_, site.gradient);
      beyond = {reach.rows + shape.rows, reach.cols + shape.cols};
      last = &site;
    }
    patterns = hull(patterns, grown(pattern, around.rows, around.cols));
    chips = hull(chips, grown(match, beyond.rows, beyond.cols));
  }
  const auto under = [&](const Rect& needed, const Input& input) {
    return footprint(needed, input.source->info(), input.fill, extra_margin(input, setup_));
  };
  block.images = patterns.empty()
                     ? Footprints{}
                     : Footprints{under(patterns, inputs_.reference), under(chips, inputs_.secondary)};
}

bool BlockCutter::is_sparse(const Block& block) const {
  // A GPU takes longer over one small block than over conditioning a whole one.
  if (block.idle() || !traits_.thread_per_block) return false;
  const Rect& read = block.images.secondary.input;
  const Index margin = dsp::kCarrierRows;
  // Beginning a block costs about as much as reading a sixteenth of a whole one.
  const Index each =
      grown(whole(grid_.window), setup_.search.rows + margin, setup_.search.cols + margin).area() +
      traits_.block_pixels.area() / 16;
  return 2 * each * std::ssize(block.sites) < read.area();
}

bool BlockCutter::is_late(const Rect& place) const {
  const Index round = concurrency_ * shape_.area();
  // A grid of fewer rounds has been cut finely already.
  if (!traits_.thread_per_block || !sweep_.common.dense || concurrency_ == 1 ||
      grid_.count.area() < 3 * round)
    return false;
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
    if (place.area() == 1 || (needed <= block_bytes_ && !is_late(place) && !is_sparse(block))) break;
    const auto [first, second] = halves(place);
    pending_.push_back(second);
    pending_.push_back(first);
  }
  block.strip_end = pending_.empty() ? strip_.end_row() : 0;
  return true;
}

}  // namespace subpix::offsets
