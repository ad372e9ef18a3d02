// Scans and mosaics in memory.
#pragma once

#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "subpix/error.h"
#include "subpix/mosaic.h"
#include "support/images.h"

namespace subpix::test {

template <class T>
class MemorySink final : public MosaicSink {
 public:
  explicit MemorySink(bool colour = false) : colour_(colour) {}

  [[nodiscard]] bool wants_colour() const override { return colour_; }

  void begin(const MosaicShape& shape) override {
    shape_ = shape;
    for (const Size size : shape.levels) levels.emplace_back(shape.channels(), Image<T>(size, T{77}));
  }

  InOrder write(const MosaicBlock& block) override {
    const Index side = shape_.block;
    const T* in = static_cast<const T*>(block.pixels);
    const Rect area{block.cell.row * side, block.cell.col * side, side, side};
    Index stray = 0;
    for (Index y = area.row; y < area.end_row(); ++y) {
      for (Index x = area.col; x < area.end_col(); ++x) {
        for (Index sample = 0; sample < shape_.samples; ++sample, ++in) {
          Image<T>& image = levels[block.level][block.plane * shape_.samples + sample];
          if (y < image.size.rows && x < image.size.cols) {
            image(y, x) = *in;
          } else {
            stray += *in != 0;
          }
        }
      }
    }
    EXPECT_EQ(stray, 0) << "samples beyond the edge are not zero";
    return [this, block] { order.push_back({block.plane, block.level, block.cell.row, block.cell.col}); };
  }

  std::vector<std::vector<Image<T>>> levels;  ///< The images, indexed by level and then by channel.
  std::vector<std::array<Index, 4>> order;

 private:
  bool colour_;
  MosaicShape shape_;
};

template <class T>
Image<T> noise(Size size, double low, double high, unsigned seed) {
  std::mt19937 random(seed);
  Image<T> image(size);
  for (T& pixel : image.pixels) pixel = static_cast<T>(std::uniform_real_distribution(low, high)(random));
  return image;
}

template <class T>
std::shared_ptr<const ImageSource> source_of(const Image<T>& image, std::optional<double> no_data = {}) {
  return std::make_shared<ImageView>(image.pixels.data(),
                                     ImageInfo{image.size, sample_type_of<T>(), no_data});
}

template <class T>
struct Scan {
  void add(Point position, std::vector<Image<T>> channels) {
    tiles.push_back({channels.front().size});
    positions.push_back(position);
    images.push_back(std::move(channels));
  }

  [[nodiscard]] std::vector<TileReader> readers() const {
    std::vector<TileReader> all;
    all.reserve(images.front().size());
    for (std::size_t channel = 0; channel < images.front().size(); ++channel)
      all.emplace_back([this, channel](Index tile) { return source_of(images[tile][channel], no_data); });
    return all;
  }

  MosaicSummary run(MosaicSink& sink, const MosaicOptions& options = {}, const Execution& execution = {},
                    const Progress& progress = {}) const {
    return MosaicPlan(tiles, readers(), options, execution).run(positions, sink, progress);
  }

  /// Returns one channel of the mosaic at full size.
  [[nodiscard]] Image<T> mosaic(const MosaicOptions& options = {}, Index channel = 0) const {
    MemorySink<T> sink;
    run(sink, options);
    return sink.levels[0][channel];
  }

  std::vector<Tile> tiles;
  std::vector<Point> positions;
  std::vector<std::vector<Image<T>>> images;  ///< The images, indexed by tile and then by channel.
  std::optional<double> no_data;
};

/// A grid of noise at fractional positions, which overlap by about a fifth.
template <class T>
Scan<T> noise_scan(Size grid, Size tile, Index channels = 1, double low = 0, double high = 255) {
  std::mt19937 random(1);
  std::uniform_real_distribution jitter(0.0, 3.0);
  Scan<T> scan;
  for (Index k = 0; k < grid.area(); ++k) {
    std::vector<Image<T>> images;
    images.reserve(channels);
    for (Index channel = 0; channel < channels; ++channel)
      images.push_back(noise<T>(tile, low, high, random()));
    scan.add(
        {k / grid.cols * 0.8 * tile.rows + jitter(random), k % grid.cols * 0.8 * tile.cols + jitter(random)},
        images);
  }
  return scan;
}

template <class T>
bool same_bits(const Image<T>& a, const Image<T>& b) {
  return a.size == b.size && std::memcmp(a.pixels.data(), b.pixels.data(), a.size.area() * sizeof(T)) == 0;
}

/// Matches a function that throws `Exception` with these words in its message.
template <class Exception = InputError>
auto refuses(const std::string& words) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(words));
}

}  // namespace subpix::test
