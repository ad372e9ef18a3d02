#include "report/sampler.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>

#include "core/rect.h"
#include "core/resources.h"
#include "dsp/cpu/tile.h"
#include "report/statistics.h"

namespace subpix::report {
namespace {

/// Adds the samples of one row of a tile to the sums and counts of its bins.
void add_row(const dsp::cpu::Tile& tile, Index row, Index bin, double* sums, float* counts) {
  const Rect area = tile.real().area;
  const float* real = tile.real().at(row, area.col);
  const float* imag = tile.complex() ? tile.imag().at(row, area.col) : nullptr;
  for (Index first = 0; first < area.cols; first += bin, ++sums, ++counts) {
    double sum = 0;
    int count = 0;
    for (Index x = first; x < std::min(first + bin, area.cols); ++x) {
      const float value = imag != nullptr ? real[x] * real[x] + imag[x] * imag[x] : real[x];
      if (!std::isfinite(value)) continue;
      sum += value;
      ++count;
    }
    *sums += sum;
    *counts += static_cast<float>(count);
  }
}

/// Fills `cells` of an image, `pitch` wide, whose bins cover `area` of the source.
void bin_block(const ImageSource& source, const Rect& area, Index bin, const Rect& cells, float* out,
               Index pitch) {
  // Four rows of a large bin already average speckle away.
  constexpr Index kRowsRead = 4;
  dsp::cpu::Tile tile;
  std::vector<double> sums;
  std::vector<float> counts;
  for (Index i = cells.row; i < cells.end_row(); ++i) {
    const Rect strip = overlap(area, {area.row + i * bin, area.col + cells.col * bin, bin, cells.cols * bin});
    const Index rows = std::min(strip.rows, kRowsRead);
    const Index top = strip.row + (strip.rows - rows) / 2;
    tile.load(source, {top, strip.col, rows, strip.cols});
    sums.assign(cells.cols, 0);
    counts.assign(cells.cols, 0);
    for (Index row = top; row < top + rows; ++row) add_row(tile, row, bin, sums.data(), counts.data());
    for (Index j = 0; j < cells.cols; ++j) {
      const auto mean = static_cast<float>(sums[j] / counts[j]);
      out[i * pitch + cells.col + j] = tile.complex() ? std::sqrt(std::sqrt(mean)) : mean;
    }
  }
}

/// The sum of the steps between neighbouring cells. Missing ones count against it.
double detail(const Levels& levels, const Rect& area) {
  const auto [count, first, step] = levels.lattice;
  const Rect cells = overlap(
      {0, 0, count.rows - 1, count.cols - 1},
      {std::llround((area.row - first.row) / step.rows), std::llround((area.col - first.col) / step.cols),
       ceil_div(area.rows, step.rows), ceil_div(area.cols, step.cols)});
  if (cells.empty()) return 0;
  double sum = 0;
  double known = 0;
  for (Index i = cells.row; i < cells.end_row(); ++i) {
    const float* row = &levels.colours.front()[i * count.cols];
    for (Index j = cells.col; j < cells.end_col(); ++j) {
      const float change = std::abs(row[j + 1] - row[j]) + std::abs(row[j + count.cols] - row[j]);
      if (std::isnan(change)) continue;
      sum += change;
      ++known;
    }
  }
  return sum / cells.area() * std::pow(known / cells.area(), 4);
}

}  // namespace

Stretch stretch_for(const Levels& levels) {
  constexpr double kTail = 0.005;
  constexpr std::size_t kEnough = 100'000;
  std::vector<float> some;
  for (const std::vector<float>& colour : levels.colours) {
    for (std::size_t k = 0; k < colour.size(); k += colour.size() / kEnough | 1) some.push_back(colour[k]);
  }
  const Distribution values(std::move(some));
  for (const double tail : {kTail, 0.0}) {
    if (values.quantile(1 - tail) > values.quantile(tail))
      return {values.quantile(tail), values.quantile(1 - tail)};
  }
  const double reach = std::max(std::abs(values.quantile(0)), 1.0);
  return {values.quantile(0) - reach, values.quantile(0) + reach};
}

PictureRef develop(const Levels& levels, Stretch stretch) {
  const Index cells = levels.lattice.count.area();
  Picture picture{levels.lattice, {}, std::vector<std::uint8_t>(cells, 1)};
  for (const std::vector<float>& colour : levels.colours) {
    std::vector<std::uint8_t>& out = picture.colours.emplace_back(cells, 128);
    for (Index k = 0; k < cells; ++k) {
      const double share = (colour[k] - stretch.black) / (stretch.white - stretch.black);
      if (std::isnan(share)) {
        picture.known[k] = 0;
      } else {
        out[k] = static_cast<std::uint8_t>(std::lrint(255 * std::clamp(share, 0.0, 1.0)));
      }
    }
  }
  return std::make_shared<Picture>(std::move(picture));
}

Rect busiest(const Levels& levels, const Rect& zone, Size size) {
  constexpr Index kSteps = 8;
  const Size own{std::min(size.rows, zone.rows), std::min(size.cols, zone.cols)};
  const auto candidate = [&](Index i, Index j) {
    return Rect{zone.row + (zone.rows - own.rows) * i / kSteps,
                zone.col + (zone.cols - own.cols) * j / kSteps, own.rows, own.cols};
  };
  Rect best = candidate(kSteps / 2, kSteps / 2);
  double most = detail(levels, best);
  for (Index i = 0; i <= kSteps; ++i) {
    for (Index j = 0; j <= kSteps; ++j) {
      const double found = detail(levels, candidate(i, j));
      if (found <= most) continue;
      best = candidate(i, j);
      most = found;
    }
  }
  return best;
}

Sampler::Sampler(const Execution& execution, Progress progress)
    : execution_(checked({{Device::Kind::cpu}, execution.threads, execution.memory})),
      progress_(std::move(progress)),
      watch_(progress_, 1) {}

Index Sampler::affordable_pixels(Index wanted) const {
  // Three colours as floats and as bytes, the other pictures of a report, and its text.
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
  return develop(levels);
}

void Sampler::for_blocks(Size cells, Size pixels, const std::vector<const ImageSource*>& sources,
                         const std::function<void(const Rect&)>& work) {
  // Pixels. A compressed file's tiles under a block stay in the decoders' cache.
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
