#include "stitch/retouch.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/median.h"
#include "core/parallel.h"
#include "stitch/hot_pixels.h"
#include "stitch/match/band_pass.h"
#include "stitch/rims.h"

namespace subpix::stitch {
namespace {

using mosaic::Padding;

/// The padding, level and noise that a few rows of one tile show.
struct Inspection {
  Inspection() = default;
  explicit Inspection(const TileCopy& copy);

  RimShape rim;
  bool missing_rim = false;
  double level = kNan;
  double noise = 0;
};

Inspection::Inspection(const TileCopy& copy) {
  constexpr Index kPixels = Index{1} << 15;
  constexpr std::size_t kNoiseStride = 17;
  const ImageView tile = copy.view();
  const Size size = copy.info.size;
  rim = RimShape(Padding::of_constant(tile), size);
  missing_rim = !Padding::of_missing(tile).empty();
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
}

HotPixels hot_pixels_of(std::span<const TileCopy> sample, const Retouching& retouching) {
  std::vector<std::vector<Spike>> spikes(sample.size());
  parallel_each(std::ssize(sample), [&](Index k) {
    std::vector<float> pixels = RetouchedTile(sample[k].view(), retouching).release();
    spikes[k] = take_spikes(pixels, retouching.sensor, retouching.noise);
  });
  return find_hot_pixels(spikes, retouching.sensor);
}

}  // namespace

Retouching choose_retouching(std::span<const TileCopy> sample) {
  constexpr double kHighPedestal = 1e4;  // Beyond this many times the noise, floats round the detail.
  constexpr int kSafeExponent = 24;      // Sums of fourth powers stay finite within this power of two.

  std::vector<Inspection> tiles(sample.size());
  parallel_each(std::ssize(sample), [&](Index k) { tiles[k] = Inspection(sample[k]); });
  std::vector<RimShape> shapes(tiles.size());
  std::ranges::transform(tiles, shapes.begin(), &Inspection::rim);
  const Rims rims = judge_rims(shapes);
  Retouching retouching{.padding = rims == Rims::padding || rims == Rims::likely_padding,
                        .missing_rims = std::ranges::any_of(tiles, &Inspection::missing_rim),
                        .padding_in_doubt = rims == Rims::likely_padding || rims == Rims::likely_background};
  std::vector<double> levels;
  std::vector<double> noises;
  for (const Inspection& tile : tiles) {
    if (tile.noise == 0) continue;
    levels.push_back(tile.level);
    noises.push_back(tile.noise);
  }
  if (levels.empty()) return retouching;
  const double level = median(levels);
  const double noise = median(noises);
  if (is_double(sample.front().info.type) && std::abs(level) > kHighPedestal * noise)
    retouching.pedestal = level;
  if (std::abs(std::ilogb(noise)) > kSafeExponent) retouching.gain = std::ldexp(1, -std::ilogb(noise));
  retouching.noise = static_cast<float>(noise * retouching.gain);
  retouching.sensor = sample.front().info.size;
  HotPixels hot = hot_pixels_of(sample, retouching);
  retouching.hot_pixels = hot.harmful;
  retouching.known_hot = std::move(hot.known);
  return retouching;
}

void Retouching::write(Message& message) const {
  message.put(hot_pixels).put(padding).put(missing_rims);
  message.put(pedestal).put(gain).put(noise).put_all(known_hot).put(sensor);
}

Retouching Retouching::read(MessageReader& message) {
  Retouching retouching{message.get<bool>(),      message.get<bool>(),   message.get<bool>(),
                        message.get<double>(),    message.get<double>(), message.get<float>(),
                        message.get_all<Index>(), message.get<Size>()};
  MessageReader::require(std::ranges::all_of(
      retouching.known_hot, [&](Index k) { return k >= 0 && k < retouching.sensor.area(); }));
  return retouching;
}

RetouchedTile::RetouchedTile(const ImageSource& tile, const Retouching& retouching)
    : pixels_(tile.info().size.area()), view_(pixels_.data(), tile.info().size) {
  // The correction that padded the tile has mixed its outermost pixels with the padding.
  constexpr int kMixedPixels = 2;
  const Size size = tile.info().size;

  // The tile is read once, since it may be compressed or on a device. Its padding is looked for before any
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
  if (retouching.padding && !tile.info().no_data) padding_ = Padding::of_constant(wide ? *wide : view_);
  if (retouching.missing_rims && padding_.empty()) padding_ = Padding::of_missing(view_);
  if (retouching.hot_pixels) {
    replace_hot_pixels(pixels_, size, retouching.noise,
                       size == retouching.sensor ? retouching.known_hot : std::span<const Index>{});
  }
  if (padding_.empty()) return;
  padding_ = padding_.widened(kMixedPixels);
  fill_padding();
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
