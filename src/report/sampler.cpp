#include "report/sampler.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>

#include "core/rect.h"
#include "core/resources.h"
#include "report/statistics.h"

namespace subpix::report {

Sampler::Sampler(const Execution& execution, Progress progress)
    : execution_(checked({{Device::Kind::cpu}, execution.threads, execution.memory})),
      progress_(std::move(progress)),
      watch_(progress_, 1) {}

Index Sampler::affordable_pixels(Index wanted) const {
  // A pixel's bytes cover three colours as floats and as bytes, the other pictures of a report, and its text.
  constexpr Index kPixelBytes = 48;
  constexpr Index kFewest = Index{128} * 128;
  return execution_.memory > 0 ? std::min(wanted, std::max(execution_.memory / kPixelBytes, kFewest))
                               : wanted;
}

Levels Sampler::sample(const Layer& layer, const Rect& area, Index bin) {
  const Rect own =
      overlap(whole(layer.size()), between(std::llround(std::floor(area.row - layer.origin.row)),
                                           std::llround(std::floor(area.col - layer.origin.col)),
                                           std::llround(std::ceil(area.end_row() - layer.origin.row)),
                                           std::llround(std::ceil(area.end_col() - layer.origin.col))));
  if (own.empty()) return {{{1, 1}, {}, {1, 1}}, {{NAN}}};
  const Size count{ceil_div(own.rows, bin), ceil_div(own.cols, bin)};
  const double middle = (bin - 1) / 2.0;
  Levels levels{
      {count, {layer.origin.row + own.row + middle, layer.origin.col + own.col + middle}, {bin, bin}},
      std::vector(layer.bands.size(), std::vector<float>(count.area()))};
  for_blocks(count, {bin, bin}, layer.bands, [&](const Rect& cells) {
    for (std::size_t band = 0; band < layer.bands.size(); ++band)
      bin_block(*layer.bands[band], own, bin, cells, levels.colours[band].data(), count.cols);
  });
  return levels;
}

Levels Sampler::overview(const Layer& layer, const Rect& area, Index pixels) {
  return sample(layer, area, reduction(area.size(), affordable_pixels(pixels)));
}

PictureRef Sampler::backdrop(const Layer& layer, const Rect& area, Index pixels) {
  Levels levels = overview(layer, area, pixels);
  for (; levels.colours.size() > 1; levels.colours.pop_back())
    std::ranges::transform(levels.colours.front(), levels.colours.back(), levels.colours.front().begin(),
                           std::plus());
  return to_picture(levels);
}

void Sampler::for_blocks(Size cells, Size pixels, const std::vector<const ImageSource*>& sources,
                         const std::function<void(const Rect&)>& work) {
  // A block is this many pixels, so that a compressed file's tiles under a block stay in the decoders' cache.
  constexpr Size kBlock{256, 4096};
  Index rows = kBlock.rows;
  bool in_order = false;
  for (const ImageSource* source : sources) {
    in_order = in_order || source->rows_at_once();
    rows = std::min(rows, source->rows_at_once().value_or(rows));
  }
  const Size block{std::max<Index>(rows / pixels.rows, 1), std::max<Index>(kBlock.cols / pixels.cols, 1)};
  const Size blocks = tiles_under(whole(cells), block).size();
  const auto run = [&](Index k) {
    watch_.advance(0);
    work(overlap(whole(cells),
                 {k / blocks.cols * block.rows, k % blocks.cols * block.cols, block.rows, block.cols}));
  };
  if (in_order || execution_.threads == 1) {
    for (Index k = 0; k < blocks.area(); ++k) run(k);
  } else {
    tbb::task_arena(execution_.threads).execute([&] { tbb::parallel_for(Index{0}, blocks.area(), run); });
  }
}

}  // namespace subpix::report
