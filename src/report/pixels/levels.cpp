#include "report/pixels/levels.h"

#include <algorithm>
#include <cmath>

#include "core/rect.h"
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

/// Returns the sum of the steps between neighbouring cells. Missing ones count against it.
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

PictureRef to_picture(const Levels& levels, Stretch stretch) {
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

Rect most_detailed(const Levels& levels, const Rect& zone, Size size) {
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

}  // namespace subpix::report
