#include "offsets/range/binning.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/task_arena.h>

#include <cmath>

#include "core/parallel.h"
#include "core/rect.h"
#include "offsets/cpu/cleaner.h"

namespace subpix::offsets {
namespace {

void bin_tile(const cpu::Samples& samples, Index factor, const Rect& bins, Binned& out) {
  const Plane<float>& image = samples.real;
  const Rect held = overlap(
      image.area, grown({bins.row * factor, bins.col * factor, bins.rows * factor, bins.cols * factor},
                        factor / 2, factor / 2));
  for (Index y = held.row; samples.imag.data != nullptr && y < held.end_row(); ++y) {
    float* real = image.at(y, held.col);
    const float* imag = samples.imag.at(y, held.col);
    for (Index x = 0, cols = held.cols; x < cols; ++x)
      real[x] = std::sqrt(real[x] * real[x] + imag[x] * imag[x]);
  }

  std::vector<float> weights(tent_taps(static_cast<int>(factor)));
  for (int k = 0; float& weight : weights) weight = tent_weight(k++, static_cast<int>(factor));
  // These hold a row of bins, summed down. Columns that the tile does not hold stay empty.
  const Index left = bins.col * factor - factor / 2;
  std::vector<float> sums((bins.cols + 1) * factor);
  std::vector<float> shares(sums.size());
  for (Index i = bins.row; i < bins.end_row(); ++i) {
    std::ranges::fill(sums, 0.0F);
    std::ranges::fill(shares, 0.0F);
    for (Index next = i * factor - factor / 2; const float weight : weights) {
      const Index y = next++;
      if (y < held.row || y >= held.end_row()) continue;
      const float* row = image.at(y, held.col);
      float* sum = &sums[held.col - left];
      float* share = &shares[held.col - left];
      for (Index x = 0, cols = held.cols; x < cols; ++x) {
        sum[x] += std::isnan(row[x]) ? 0 : weight * row[x];
        share[x] += std::isnan(row[x]) ? 0 : weight;
      }
    }
    for (Index j = 0; j < bins.cols; ++j) {
      float sum = 0;
      float share = 0;
      for (Index x = j * factor; const float weight : weights) {
        sum += weight * sums[x];
        share += weight * shares[x++];
      }
      out.pixels[i * out.size.cols + bins.col + j] = bin_value(sum, share);
    }
  }
}

}  // namespace

Binned binned(const Input& input, Index factor, Watch& watch) {
  constexpr Size kTilePixels{128, 2048};  // A tile is wide, as files are, and fits the second-level cache.

  const Size size = input.source->info().size;
  Binned out{{size.rows / factor, size.cols / factor}, {}};
  out.pixels.resize(out.size.area());
  const Size piece{ceil_div(kTilePixels.rows, factor), ceil_div(kTilePixels.cols, factor)};
  const Size pieces = tiles_under(whole(out.size), piece).size();
  tbb::enumerable_thread_specific<cpu::Cleaner> cleaners;
  parallel_for(pieces.area(), [&](Index k) {
    const Rect bins =
        overlap({k / pieces.cols * piece.rows, k % pieces.cols * piece.cols, piece.rows, piece.cols},
                whole(out.size));
    const Rect pixels{bins.row * factor, bins.col * factor, bins.rows * factor, bins.cols * factor};
    const Index margin = factor / 2 + input.prefilters.margin();
    cpu::Cleaner& cleaner = cleaners.local();
    // A source may run loops of its own, in which this thread must not take another piece.
    tbb::this_task_arena::isolate([&] {
      cleaner.load(input, overlap(grown(pixels, margin, margin), whole(size)));
      bin_tile(cleaner.clean(input), factor, bins, out);
    });
    watch.advance(pixels.area());
  });
  return out;
}

}  // namespace subpix::offsets
