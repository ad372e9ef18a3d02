#include "bursts/row_products.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/median.h"
#include "core/parallel.h"
#include "core/rect.h"
#include "dsp/cpu/tile.h"

namespace subpix::bursts {
namespace {

constexpr Index kMostStrips = 8;
constexpr Index kBlockRows = 32;
constexpr double kRadiansPerCycle = 2 * std::numbers::pi;

std::complex<double> turned_by(double cycles) {
  return std::polar(1.0, kRadiansPerCycle * std::remainder(cycles, 1));
}

/// Leaves out missing and zero samples, and equal neighbours, which are fill.
ProductSum product_below(const dsp::cpu::Tile& tile, Index row) {
  const Rect& area = tile.real().area;
  const float* real[]{tile.real().at(row, area.col), tile.real().at(row + 1, area.col)};
  const float* imag[]{tile.imag().at(row, area.col), tile.imag().at(row + 1, area.col)};
  ProductSum sum;
  for (Index x = 0; x < area.cols; ++x) {
    const double a = real[0][x];
    const double b = imag[0][x];
    const double c = real[1][x];
    const double d = imag[1][x];
    const double power = (a * a + b * b) * (c * c + d * d);
    if (!(power > 0) || (a == c && b == d)) continue;
    sum.value += std::complex(c * a + d * b, d * a - c * b) * (1 / std::sqrt(power));
    ++sum.count;
  }
  return sum;
}

}  // namespace

Strip::Strip(double col, std::vector<ProductSum> products, double rate)
    : col_(col), products_(std::move(products)), totals_(products_.size() + 1) {
  set_rate(rate);
}

void Strip::set_rate(double rate) {
  rate_ = rate;
  for (std::size_t y = 0; y < products_.size(); ++y) {
    totals_[y + 1] = {totals_[y].value + products_[y].value * turned_by(-rate * static_cast<double>(y)),
                      totals_[y].count + products_[y].count};
  }
}

ProductSum Strip::sum(RowSpan products) const {
  const ProductSum& before = totals_[std::clamp<Index>(products.first, 0, std::ssize(products_))];
  const ProductSum& after = totals_[std::clamp<Index>(products.end, 0, std::ssize(products_))];
  return {after.value - before.value, after.count - before.count};
}

std::complex<double> Strip::centroid(RowSpan burst, double row) const {
  // A product shows the centroid halfway between its two rows.
  return sum({burst.first, burst.end - 1}).value * turned_by(rate_ * (row - 0.5));
}

std::vector<std::complex<double>> Strip::turns(RowSpan within, Index lag) const {
  const auto stands_out = [](const ProductSum& block) { return std::norm(block.value) > 4 * block.count; };
  std::vector<std::complex<double>> all;
  for (Index top = within.first; top + lag + kBlockRows <= within.end; top += kBlockRows) {
    const ProductSum upper = sum({top, top + kBlockRows});
    const ProductSum lower = sum({top + lag, top + lag + kBlockRows});
    if (stands_out(upper) && stands_out(lower)) all.push_back(lower.value * std::conj(upper.value));
  }
  return all;
}

void Strip::refine_rate() {
  for (const Index lag : {kBlockRows, 4 * kBlockRows}) {
    std::vector<double> angles;
    for (const std::complex<double> turn : turns({0, std::ssize(products_)}, lag))
      angles.push_back(std::arg(turn));
    if (!angles.empty()) set_rate(rate_ + median(angles) / kRadiansPerCycle / static_cast<double>(lag));
  }
}

void Strip::refine_rate(std::span<const RowSpan> bursts) {
  constexpr Index kLag = 8 * kBlockRows;
  std::complex<double> total;
  for (const RowSpan burst : bursts) {
    for (const std::complex<double> turn : turns({burst.first, burst.end - 1}, kLag)) total += turn;
  }
  set_rate(rate_ + std::arg(total) / kRadiansPerCycle / kLag);
}

std::vector<Strip> read_strips(const ImageSource& image, double rough_rate) {
  const Size size = image.info().size;
  const Index count = std::min(ceil_div(size.cols, dsp::kCarrierCols), kMostStrips);
  const Index width = std::min<Index>(size.cols / count, dsp::kCarrierCols);
  const auto left = [&](Index k) { return k * size.cols / count + (size.cols / count - width) / 2; };
  std::vector<std::vector<ProductSum>> products(count, std::vector<ProductSum>(size.rows - 1));

  // Blocks are taken in order down the image, which is how compressed files are cheapest to read.
  std::atomic<Index> next = 0;
  parallel_runs(ceil_div(size.rows - 1, dsp::kCarrierRows) * count, [&](Index first, Index end) {
    dsp::cpu::Tile tile;
    for (Index turn = first; turn < end; ++turn) {
      const Index k = next++;
      const Rect area = overlap(
          {k / count * dsp::kCarrierRows, left(k % count), dsp::kCarrierRows + 1, width}, whole(size));
      tbb::this_task_arena::isolate([&] { tile.load(image, area); });
      for (Index y = area.row; y + 1 < area.end_row(); ++y) products[k % count][y] = product_below(tile, y);
    }
  });

  std::vector<Strip> strips;
  for (Index k = 0; k < count; ++k) {
    Strip strip(static_cast<double>(2 * left(k) + width - 1) / 2, std::move(products[k]), rough_rate);
    if (strip.sum({0, size.rows}).count > 0) strips.push_back(std::move(strip));
  }
  return strips;
}

}  // namespace subpix::bursts
