// The pixels of a mosaic, on each instruction set.
#include <cmath>
#include <limits>

#include "engine/backends.h"
#include "mosaic/fixture.h"
#include "mosaic/twin.h"

namespace subpix::test {
namespace {

using testing::Each;

constexpr std::array kBlends = {Blend::overlay, Blend::average, Blend::linear};
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

std::vector<Backend> instruction_sets() {
  std::vector<Backend> all = targets();
  std::erase_if(all, [](const Backend& backend) { return backend.kind != Device::Kind::cpu; });
  return all;
}

class Compose : public BackendTest {};
SUBPIX_TEST_ON(instruction_sets, Compose);

/// The largest difference from the twin, which gets each pixel as `correct` leaves it.
template <class T>
double error_of(const Scan<T>& scan, const MosaicOptions& options, Index channel = 0,
                const std::function<void(double&, Index, Index)>& correct = {}) {
  std::vector<Image<double>> tiles;
  for (const std::vector<Image<T>>& channels : scan.images) {
    Image<double>& tile = tiles.emplace_back(channels[channel].size);
    std::ranges::transform(channels[channel].pixels, tile.pixels.begin(), [&](double value) {
      return value == scan.no_data || std::isinf(value) ? kNan : value;
    });
    if (correct) tile.edit(tile.all(), std::cref(correct));
  }
  const Image<double> expected = twin_mosaic(tiles, scan.positions, options);
  const Image<T> found = scan.mosaic(options, channel);
  if (found.size != expected.size) return kNan;
  double worst = 0;
  for (Index k = 0; k < found.size.area(); ++k) {
    using Limits = std::numeric_limits<T>;
    const double error =
        std::abs(found.pixels[k] - std::clamp<double>(expected.pixels[k], Limits::lowest(), Limits::max()));
    if (std::isnan(error)) return kNan;
    worst = std::max(worst, error);
  }
  return worst;
}

TEST_P(Compose, EachBlendMatchesTheTwin) {
  Scan<float> scan = noise_scan<float>({2, 2}, {70, 37});
  scan.add({20, 11.25}, {noise<float>({9, 50}, 0, 255, 5)});
  scan.add({3.5, 90}, {noise<float>({1, 1}, 0, 255, 6)});
  for (const Blend blend : kBlends) {
    for (const bool whole_pixels : {false, true})
      EXPECT_LT(error_of(scan, {.blend = blend, .whole_pixels = whole_pixels, .block = 80}), 1e-3);
  }
  for (const double alpha : {0.0, 10.0})
    EXPECT_LT(error_of(scan, {.blend = Blend::linear, .alpha = alpha}), 1e-3);
}

TEST_P(Compose, EachKernelMatchesTheTwin) {
  using enum KernelType;
  const Scan<double> scan = noise_scan<double>({2, 2}, {13, 18});
  for (const KernelOptions& kernel : std::vector<KernelOptions>{
           {optimal}, {optimal, 32}, {nearest}, {bilinear}, {bicubic}, {spline}, {spline, 5}, {sinc}}) {
    EXPECT_LT(error_of(scan, {.blend = Blend::linear, .kernel = kernel, .block = 16}), 1e-9)
        << to_string(kernel.type);
  }
}

TEST_P(Compose, IntegersAreRoundedAndClamped) {
  // Noise over the whole range overshoots it once interpolated.
  const MosaicOptions options{.blend = Blend::linear, .block = 32};
  EXPECT_LT(error_of(noise_scan<std::uint8_t>({2, 2}, {30, 41}), options), 0.501);
  EXPECT_LT(error_of(noise_scan<std::uint16_t>({2, 2}, {30, 41}, 1, 0, 65535), options), 0.53);
  EXPECT_LT(error_of(noise_scan<std::int16_t>({2, 2}, {30, 41}, 1, -32768, 32767), options), 0.53);
}

TEST_P(Compose, ASmoothSceneComesBackInPlace) {
  const auto scene = [](double row, double col) { return std::sin(0.21 * row) + std::cos(0.17 * col); };
  Scan<float> scan;
  for (const Point at : {Point{0, 0}, Point{0.3, 24.7}, Point{25.6, 0.45}, Point{24.2, 25.1}}) {
    Image<float> tile({40, 40});
    tile.edit(tile.all(), [&](float& pixel, Index y, Index x) { pixel = scene(y + at.row, x + at.col); });
    scan.add(at, {tile});
  }
  scan.mosaic().edit({2, 2, 60, 60},
                     [&](float pixel, Index y, Index x) { EXPECT_NEAR(pixel, scene(y, x), 0.005); });
}

TEST_P(Compose, MissingPixelsTakeNoPart) {
  Scan<float> scan = noise_scan<float>({2, 2}, {30, 41});
  scan.no_data = -9999;
  scan.images[0][0].fill({10, 28, 5, 10}, kNan);
  scan.images[1][0].fill({20, 0, 10, 4}, -9999);
  scan.images[3][0].fill({2, 2, 1, 1}, INFINITY);
  for (const Blend blend : kBlends) EXPECT_LT(error_of(scan, {.blend = blend, .block = 32}), 1e-3);
}

TEST_P(Compose, ConstantTilesEdgeToEdgeGiveAConstant) {
  for (const double origin : {0.0, 0.5}) {
    Scan<float> scan;
    for (const double row : {0.0, 20 + 1e-9}) {
      for (const double col : {0.0, 33 - 1e-9})
        scan.add({origin + row, origin + col}, {Image<float>({20, 33}, 1234.567F)});
    }
    for (const Blend blend : kBlends) {
      for (const KernelType kernel : {KernelType::bicubic, KernelType::optimal}) {
        const Image<float> mosaic = scan.mosaic({.blend = blend, .kernel = {kernel}, .block = 16});
        EXPECT_EQ(mosaic.size, (Size{40, 66}));
        EXPECT_THAT(mosaic.pixels, Each(1234.567F));
      }
    }
  }
}

TEST_P(Compose, ATileAtAWholePositionIsUntouched) {
  Scan<double> scan;
  scan.add({0, 0}, {noise<double>({30, 41}, -1e9, 1e9, 1)});
  scan.images[0][0](3, 4) = -0.0;
  scan.images[0][0](3, 5) = std::numeric_limits<double>::denorm_min();
  for (const Blend blend : kBlends)
    EXPECT_TRUE(same_bits(scan.mosaic({.blend = blend, .kernel = {KernelType::sinc}}), scan.images[0][0]));
}

TEST_P(Compose, WholePixelsCopyTheLastTile) {
  Scan<double> scan;
  scan.add({0.4, 0}, {noise<double>({30, 41}, -1, 1, 1)});
  scan.add({9.7, 20.2}, {noise<double>({30, 41}, -1, 1, 2)});
  Image<double> expected({40, 61});
  expected.edit({0, 0, 30, 41}, [&](double& pixel, Index y, Index x) { pixel = scan.images[0][0](y, x); });
  expected.edit({10, 20, 30, 41},
                [&](double& pixel, Index y, Index x) { pixel = scan.images[1][0](y - 10, x - 20); });
  EXPECT_TRUE(same_bits(scan.mosaic({.whole_pixels = true}), expected));
}

TEST_P(Compose, ProfilesCorrectEachChannel) {
  const Size size{30, 41};
  const Scan<double> scan = noise_scan<double>({2, 2}, size, 2);
  const std::array flats{noise<float>(size, 0.6, 1, 1), noise<float>(size, 0.9, 1.5, 2)};
  const auto dark = noise<std::uint16_t>(size, 5, 20, 3);
  const MosaicOptions options{.blend = Blend::linear,
                              .flat = {source_of(flats[0]), source_of(flats[1])},
                              .dark = {source_of(dark)},
                              .block = 32};
  for (const Index channel : {0, 1}) {
    const auto correct = [&](double& pixel, Index y, Index x) {
      pixel = (pixel - dark(y, x)) / flats[channel](y, x);
    };
    EXPECT_LT(error_of(scan, options, channel, correct), 1e-9);
  }
  EXPECT_LT(error_of(scan, {.blend = Blend::average, .dark = options.dark}, 1,
                     [&](double& pixel, Index y, Index x) { pixel -= dark(y, x); }),
            1e-9);
}

TEST_P(Compose, AFlatInCountsLosesTheDarkAndKeepsTheBrightness) {
  const Image<std::uint16_t> dark({20, 20}, 100);
  Image<std::uint16_t> flat({20, 20}, 100 + 3000);
  flat.fill({0, 0, 10, 20}, 100 + 1000);
  Scan<std::uint16_t> scan;
  scan.add({}, {flat});
  EXPECT_THAT(scan.mosaic({.flat = {source_of(flat)}, .dark = {source_of(dark)}}).pixels, Each(2000));
}

template <class T>
void expect_pyramid(bool colour, double tolerance) {
  MemorySink<T> sink(colour);
  const MosaicShape shape = noise_scan<T>({2, 5}, {21, 23}, 3).run(sink, {.block = 16}).shape;
  EXPECT_EQ(shape.samples, colour ? 3 : 1);
  ASSERT_EQ(shape.levels.size(), 4);
  for (int level = 1; level < 4; ++level) {
    for (int channel = 0; channel < 3; ++channel) {
      const Image<T>& below = sink.levels[level - 1][channel];
      Image<T>& image = sink.levels[level][channel];
      ASSERT_EQ(image.size, (Size{(below.size.rows + 1) / 2, (below.size.cols + 1) / 2}));
      image.edit(image.all(), [&](T pixel, Index y, Index x) {
        double sum = 0;
        for (const Index row : {2 * y, std::min(2 * y + 1, below.size.rows - 1)}) {
          for (const Index col : {2 * x, std::min(2 * x + 1, below.size.cols - 1)}) sum += below(row, col);
        }
        EXPECT_NEAR(pixel, sum / 4, tolerance);
      });
    }
  }
}

TEST_P(Compose, EachLevelAveragesTheOneBelow) {
  for (const bool colour : {false, true}) {
    expect_pyramid<std::uint8_t>(colour, 0.5);
    expect_pyramid<double>(colour, 1e-12);
  }
}

}  // namespace
}  // namespace subpix::test
