#include "stitch/retouch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/median.h"
#include "core/parallel.h"
#include "stitch/match/band_pass.h"

namespace subpix::stitch {
namespace {

using mosaic::Padding;

/// Returns the median of a hot pixel's neighbours, or nothing if the pixel is not hot. Optics spread even a
/// point over its neighbours, so a bead widens their range and is spared. One neighbour may be hot as well.
template <class Real>
std::optional<Real> in_place_of_hot(const Real* above, const Real* row, const Real* below, Index x,
                                    Index cols, Real noise) {
  constexpr Real kFarAbove = 4;
  const Index left = x > 0 ? x - 1 : 1;
  const Index right = x + 1 < cols ? x + 1 : x - 1;
  const Real floor = row[x] - kFarAbove * noise;
  // Of these four, at most one may be near the pixel's level. That settles nearly every pixel.
  if ((row[left] < floor) + (row[right] < floor) + (above[x] < floor) + (below[x] < floor) < 3) return {};
  std::array near{above[left], above[x],    above[right], row[left],
                  row[right],  below[left], below[x],     below[right]};
  if (std::ranges::any_of(near, [](Real value) { return std::isnan(value); })) return {};
  std::ranges::sort(near);
  if (row[x] - near[6] <= kFarAbove * std::max(near[6] - near[1], noise)) return {};
  return (near[3] + near[4]) / 2;
}

/// The padding, level, noise and hot pixels that a few rows of one tile show.
struct Inspection {
  Inspection() = default;
  explicit Inspection(const TileCopy& copy);

  bool padded = false;
  double level = kNan;
  double noise = 0;
  double hot_energy = 0;  ///< The sum of the hot pixels' squared heights, in units of the noise.
  double pixels = 0;
};

Inspection::Inspection(const TileCopy& copy) {
  constexpr Index kPixels = Index{1} << 15;
  constexpr std::size_t kNoiseStride = 17;
  const ImageView tile = copy.view();
  padded = !Padding::of_zeros(tile).empty() || !Padding::of_missing(tile).empty();
  const Size size = copy.info.size;
  if (std::min(size.rows, size.cols) < 3) return;

  const Index rows = std::clamp<Index>(kPixels / size.cols, 3, size.rows);
  const Rect band{(size.rows - rows) / 2, 0, rows, size.cols};
  std::vector<double> values(band.area());

  decode_packed(tile, band, values.data());
  std::vector<double> levels;
  std::vector<double> steps;
  for (std::size_t k = 1; k < values.size(); k += kNoiseStride) {
    if (std::isnan(values[k] - values[k - 1])) continue;
    levels.push_back(values[k]);
    steps.push_back(std::abs(values[k] - values[k - 1]));
  }
  if (levels.empty()) return;
  level = median(levels);
  noise = median(steps);
  if (noise == 0) noise = std::reduce(steps.begin(), steps.end()) / static_cast<double>(steps.size());
  // A single count is no hot pixel, however dark the rest is.
  if (sample_bytes(copy.info.type) <= 2) noise = std::max(noise, 1.0);
  if (noise == 0) return;

  pixels = static_cast<double>((rows - 2) * size.cols);
  for (Index y = 1; y + 1 < rows; ++y) {
    const double* row = &values[y * size.cols];
    for (Index x = 0; x < size.cols; ++x) {
      if (const auto usual = in_place_of_hot(row - size.cols, row, row + size.cols, x, size.cols, noise))
        hot_energy += std::pow((row[x] - *usual) / noise, 2);
    }
  }
}

}  // namespace

Retouching choose_retouching(std::span<const TileCopy> sample) {
  // Hot pixels matter once they add this share to the noise's variance.
  constexpr double kHarmfulShare = 0.5;
  constexpr double kHighPedestal = 1e4;  // Beyond this many times the noise, floats round the detail.
  constexpr int kSafeExponent = 24;      // Sums of fourth powers stay finite within this power of two.

  std::vector<Inspection> tiles(sample.size());
  parallel_each(std::ssize(sample), [&](Index k) { tiles[k] = Inspection(sample[k]); });
  Retouching retouching{.padding = std::ranges::any_of(tiles, &Inspection::padded)};
  std::vector<double> levels;
  std::vector<double> noises;
  double hot_energy = 0;
  double pixels = 0;
  for (const Inspection& tile : tiles) {
    if (tile.noise == 0) continue;
    levels.push_back(tile.level);
    noises.push_back(tile.noise);
    hot_energy += tile.hot_energy;
    pixels += tile.pixels;
  }
  if (levels.empty()) return retouching;
  const double level = median(levels);
  const double noise = median(noises);
  retouching.hot_pixels = hot_energy > kHarmfulShare * pixels;
  if (is_double(sample.front().info.type) && std::abs(level) > kHighPedestal * noise)
    retouching.pedestal = level;
  if (std::abs(std::ilogb(noise)) > kSafeExponent) retouching.gain = std::ldexp(1, -std::ilogb(noise));
  retouching.noise = static_cast<float>(noise * retouching.gain);
  return retouching;
}

RetouchedTile::RetouchedTile(const ImageSource& tile, const Retouching& retouching)
    : pixels_(tile.info().size.area()), view_(pixels_.data(), tile.info().size) {
  // The correction that padded the tile has mixed its outermost pixels with the padding.
  constexpr int kMixedPixels = 2;
  const Size size = tile.info().size;

  // The tile is read once, since it may be compressed or on a device. Its zeros are looked for before any
  // pedestal is taken off.
  TileCopy copy;
  std::optional<ImageView> wide;
  if (retouching.pedestal == 0 && retouching.gain == 1) {
    decode_packed(tile, whole(size), pixels_.data());
  } else {
    copy = copy_of(tile);
    wide = copy.view();
    std::vector<double> values(size.cols);
    for (Index y = 0; y < size.rows; ++y) {
      decode_packed(*wide, {y, 0, 1, size.cols}, values.data());
      std::ranges::transform(values, &pixels_[y * size.cols], [&](double value) {
        return static_cast<float>((value - retouching.pedestal) * retouching.gain);
      });
    }
  }
  if (retouching.padding) {
    if (!tile.info().no_data) padding_ = Padding::of_zeros(wide ? *wide : view_);
    if (padding_.empty()) padding_ = Padding::of_missing(view_);
  }
  if (retouching.hot_pixels && std::min(size.rows, size.cols) > 1) replace_hot_pixels(retouching.noise);
  if (padding_.empty()) return;
  padding_ = padding_.widened(kMixedPixels);
  fill_padding();
}

void RetouchedTile::replace_hot_pixels(float noise) {
  const Size size = info().size;
  for (Index y = 0; y < size.rows; ++y) {
    float* row = &pixels_[y * size.cols];
    const float* above = y > 0 ? row - size.cols : row + size.cols;
    const float* below = y + 1 < size.rows ? row + size.cols : row - size.cols;
    for (Index x = 0; x < size.cols; ++x) {
      if (const auto usual = in_place_of_hot(above, row, below, x, size.cols, noise)) row[x] = *usual;
    }
  }
}

// The filter blanks whatever lies within its reach of a missing pixel. So the picture's edge is repeated for
// that far, and only the padding beyond is missing: the filter then blanks the padding and keeps the picture.
void RetouchedTile::fill_padding() {
  const Size size = info().size;
  const auto extend = [](float* line, Padding::Span span, Index length, Index stride) {
    if (span.begin >= span.end) return;
    for (Index k = std::max(span.begin - kFilterReach, 0); k < span.begin; ++k)
      line[k * stride] = line[span.begin * stride];
    for (Index k = span.end; k < std::min<Index>(span.end + kFilterReach, length); ++k)
      line[k * stride] = line[(span.end - 1) * stride];
  };
  for (Index y = 0; y < size.rows; ++y)
    padding_.for_each_in_row(y, 0, size.cols, [&](Index x) { pixels_[y * size.cols + x] = kNan; });
  for (Index y = 0; y < size.rows; ++y) extend(&pixels_[y * size.cols], padding_.row(y), size.cols, 1);
  for (Index x = 0; x < size.cols; ++x) extend(&pixels_[x], padding_.col(x), size.rows, size.cols);
}

TileReader retouched(TileReader reader, const Retouching& retouching) {
  if (!retouching.any()) return reader;
  return [open = std::move(reader), retouching](Index tile) {
    return std::make_shared<RetouchedTile>(*open(tile), retouching);
  };
}

}  // namespace subpix::stitch
