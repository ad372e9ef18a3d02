#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "pixels.h"
#include "subpix/error.h"
#include "subpix/simulate_scan.h"

namespace subpix {
namespace {

/// A perfect stage and camera.
ScanSceneOptions ideal(Size grid, Size tile) {
  return {.grid = grid,
          .tile = tile,
          .jitter = 0,
          .backlash = 0,
          .angle = 0,
          .shading = 0,
          .sensor_pattern = 0,
          .noise = 0};
}

Pixels tile_of(const ScanSceneOptions& options, Index tile = 0) {
  return Pixels(*ScanScene(options).reader()(tile));
}

template <class Term>
double mean(Size size, Term term) {
  double sum = 0;
  for (Index y = 0; y < size.rows; ++y) {
    for (Index x = 0; x < size.cols; ++x) sum += term(y, x);
  }
  return sum / static_cast<double>(size.area());
}

double rms_difference(const Pixels& a, const Pixels& b) {
  return std::sqrt(mean(a.size, [&](Index y, Index x) { return std::norm(a(y, x) - b(y, x)); }));
}

struct Misfit {
  Offset shift;  ///< The shift that would explain the misfit best, in pixels.
  double rms;    ///< The RMS misfit, in counts.
};

/// Compares `b` with `a` interpolated where the truth puts it.
Misfit misfit(const Pixels& a, const Pixels& b, Offset truth) {
  const auto inside = [](double x, Index side) {
    return x >= Pixels::kRadius && x < static_cast<double>(side - Pixels::kRadius);
  };
  Offset along;
  Offset slopes;
  double squares = 0;
  double count = 0;
  for (Index y = 1; y + 1 < b.size.rows; y += 3) {
    for (Index x = 1; x + 1 < b.size.cols; x += 3) {
      const Point point{static_cast<double>(y) + truth.down, static_cast<double>(x) + truth.across};
      if (!inside(point.row, a.size.rows) || !inside(point.col, a.size.cols)) continue;
      const double error = (b(y, x) - a.interpolated(point)).real();
      const double down = (b(y + 1, x) - b(y - 1, x)).real() / 2;
      const double across = (b(y, x + 1) - b(y, x - 1)).real() / 2;
      along = {along.down + error * down, along.across + error * across};
      slopes = {slopes.down + down * down, slopes.across + across * across};
      squares += error * error;
      ++count;
    }
  }
  return {{along.down / slopes.down, along.across / slopes.across}, std::sqrt(squares / count)};
}

TEST(ScanScene, TilesShowOneSpecimenAtTheTruePositions) {
  for (const double empty : {0.0, 0.3}) {
    const ScanScene scene({.grid = {2, 2},
                           .tile = {200, 260},
                           .overlap = 60,
                           .shading = 0,
                           .sensor_pattern = 0,
                           .noise = 0,
                           .empty = empty});
    const Pixels first(*scene.reader()(0));
    for (Index tile = 1; tile < 4; ++tile) {
      const Point from = scene.truth()[0];
      const Point to = scene.truth()[tile];
      const Misfit found =
          misfit(first, Pixels(*scene.reader()(tile)), {to.row - from.row, to.col - from.col});
      EXPECT_LT(std::hypot(found.shift.down, found.shift.across), 0.002);
      EXPECT_LT(found.rms, 0.5);  // Rounding both tiles to whole counts gives 0.41.
    }
  }
}

TEST(ScanScene, PixelsDependOnTheSeedButNotOnTheBlocksRead) {
  ScanSceneOptions options{.grid = {1, 2}, .tile = {150, 300}, .empty = 0.3};
  const Pixels whole = tile_of(options, 1);
  const auto source = ScanScene(options).reader()(1);
  for (const Rect& area : {Rect{7, 13, 140, 250}, Rect{149, 299, 1, 1}, Rect{0, 201, 150, 33}}) {
    const Index stride = area.cols + 3;
    std::vector<std::uint16_t> part(area.rows * stride);
    source->read(area, part.data(), 2 * stride);
    const auto differs = [&](Index y, Index x) {
      return whole(area.row + y, area.col + x).real() != part[y * stride + x];
    };
    EXPECT_EQ(mean(area.size(), differs), 0);
  }
  options.seed = 2;
  EXPECT_GT(rms_difference(whole, tile_of(options, 1)), 300);
}

TEST(ScanScene, TheStageHasOverlapBacklashAndAnAngle) {
  ScanSceneOptions options = ideal({3, 2}, {100, 200});
  options.overlap = 25;
  options.backlash = -4;
  const ScanScene scene(options);
  EXPECT_EQ(scene.truth(), (std::vector<Point>{{0, 4}, {0, 154}, {75, 0}, {75, 150}, {150, 4}, {150, 154}}));
  EXPECT_EQ(scene.tiles()[3].cell, (Pixel{1, 1}));
  EXPECT_EQ(scene.tiles()[3].size, options.tile);

  options.angle = 30;
  const std::vector<Point> turned = ScanScene(options).truth();
  EXPECT_NEAR(turned[1].row - turned[0].row, 75, 1e-9);
  EXPECT_NEAR(turned[4].col - turned[0].col, -75, 1e-9);
  EXPECT_EQ(turned[0].row, 0);
  EXPECT_EQ(turned[4].col, 0);
}

TEST(ScanScene, JitterIsAStandardDeviation) {
  ScanSceneOptions options = ideal({40, 41}, {100, 100});
  options.jitter = 2;
  const std::vector<Point> truth = ScanScene(options).truth();
  const double variance_of_steps = mean({40, 40}, [&](Index y, Index x) {
    const Point left = truth[y * 41 + x];
    const Point right = truth[y * 41 + x + 1];
    return (std::pow(right.row - left.row, 2) + std::pow(right.col - left.col - 90, 2)) / 2;
  });
  EXPECT_NEAR(std::sqrt(variance_of_steps / 2), 2, 0.1);
}

TEST(ScanScene, TheSensorPatternRepeatsInEveryTileAndNoiseDoesNot) {
  ScanSceneOptions bare = ideal({1, 2}, {200, 200});
  bare.empty = 1;
  ScanSceneOptions patterned = bare;
  patterned.sensor_pattern = 30;
  EXPECT_NEAR(rms_difference(tile_of(patterned), tile_of(bare)), 30, 1);
  EXPECT_EQ(rms_difference(tile_of(patterned), tile_of(patterned, 1)), 0);
  ScanSceneOptions noisy = bare;
  noisy.noise = 50;
  EXPECT_NEAR(rms_difference(tile_of(noisy), tile_of(noisy, 1)), 50 * std::sqrt(2), 1);
}

TEST(ScanScene, ShadingDimsTheLightButNotThePedestal) {
  ScanSceneOptions options = ideal({1, 1}, {301, 401});
  options.empty = 1;
  options.shading = 0.25;
  const Pixels tile = tile_of(options);
  EXPECT_EQ(tile(150, 200).real(), 500 + 2000);
  EXPECT_NEAR(tile(0, 400).real(), 500 + 1500, 4);
  EXPECT_NEAR(tile(300, 200).real(), 500 + 1750, 4);
}

TEST(ScanScene, TheGivenShareOfTheSlideIsBare) {
  for (const double empty : {0.0, 0.2, 0.7}) {
    ScanSceneOptions options = ideal({30, 30}, {128, 128});
    options.empty = empty;
    const ScanScene scene(options);
    const double bare = mean(options.grid, [&](Index y, Index x) {
      std::uint16_t counts = 0;
      scene.reader()(y * 30 + x)->read({0, 0, 1, 1}, &counts, 2);
      return counts == 2500;
    });
    EXPECT_NEAR(bare, empty, 0.05);
  }
}

TEST(ScanScene, NamesAnOptionThatIsOutOfRange) {
  const auto expect_refused = [](const ScanSceneOptions& options, const std::string& name) {
    EXPECT_THAT([&] { return ScanScene(options); },
                testing::ThrowsMessage<OptionError>(testing::StartsWith(name + ": ")));
  };
  expect_refused({.grid = {0, 3}}, "tiles");
  expect_refused({.tile = {10, -1}}, "size");
  expect_refused({.overlap = 100}, "overlap");
  expect_refused({.jitter = -1}, "jitter");
  expect_refused({.backlash = 1e9}, "backlash");
  expect_refused({.angle = std::nan("")}, "angle");
  expect_refused({.shading = 1.1}, "shading");
  expect_refused({.sensor_pattern = -1}, "sensor-pattern");
  expect_refused({.noise = -1}, "noise");
  expect_refused({.empty = 2}, "empty");
  EXPECT_THROW((void)ScanScene({}).reader()(9), InputError);
}

}  // namespace
}  // namespace subpix
