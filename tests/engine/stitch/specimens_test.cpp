// Specimens and sensors that mislead, and what is said of the seams then.
#include <atomic>

#include "engine/stitch/fixture.h"

namespace subpix::test {
namespace {

using Specimens = StitchTest;
SUBPIX_TEST_ON(devices, Specimens);

TestScan three_by_three(const Specimen& specimen, double jitter = 2) {
  return grid_of(specimen, {0, 125, 250}, {0, 170, 340}, jitter);
}

/// Where the stage was told to go for a tile of three_by_three().
Point as_planned(Index tile) {
  return {125.0 * static_cast<double>(tile / 3), 170.0 * static_cast<double>(tile % 3)};
}

Index matched(const StitchResult& result) {
  return std::ranges::count_if(result.seams, &Seam::matched);
}

TEST_P(Specimens, AddingAConstantChangesNoPosition) {
  TestScan scan = grid_of(tissue(), {0, 128}, {0, 175});
  scan.add_noise(60);
  scan.edit([](float& pixel, Index /*row*/, Index /*col*/) { pixel = std::round(pixel / 100); });
  const StitchResult dark = expect_stitched(scan, 0.1);
  scan.edit([](float& pixel, Index /*row*/, Index /*col*/) { pixel += 60000; });
  scan.truth = dark.positions;
  EXPECT_LT(scan.worst_error(stitch(scan).positions), 1e-6);
}

TEST_P(Specimens, TheScaleOfIntensityDoesNotMatter) {
  for (const float gain : {1e-9F, 1e9F}) {
    TestScan scan = three_by_three(tissue());
    scan.edit([&](float& pixel, Index /*row*/, Index /*col*/) { pixel *= gain; });
    expect_stitched(scan);
  }
}

TEST_P(Specimens, ShadingStripesDustAndACaptionDoNotAttractTheMatch) {
  TestScan scan = three_by_three(tissue(), 4);
  const Specimen dust = spots(2, 30, 1, 9);
  scan.edit([&](float& pixel, Index row, Index col) {
    const double radius = std::hypot(row - 75, col - 100) / 125;
    const double stripes =
        2000 * static_cast<double>(row * row % 7 == 1) + 2000 * static_cast<double>(col * col % 11 == 3);
    pixel = static_cast<float>((pixel + 20000) * (1 - 0.5 * radius * radius) + stripes -
                               5 * dust(static_cast<double>(row), static_cast<double>(col)));
    if (row > 140) pixel = col % 40 < 20 ? 0 : 30000;
  });
  scan.add_noise(30);
  expect_stitched(scan, 0.4);
}

TEST_P(Specimens, EmptySeamsAreMarkedAsInferred) {
  const Specimen nuclei = spots(2.5, 16, 0.6);
  TestScan scan = three_by_three(
      [&](double row, double col) { return row > 235 && col > 325 ? 0 : nuclei(row, col); }, 1);
  scan.add_noise(20);
  const StitchResult result = stitch(scan);
  for (const Seam& seam : result.seams) {
    const bool empty = seam.second == 8;
    EXPECT_EQ(seam.status == SeamStatus::inferred, empty);
    EXPECT_EQ(std::isnan(seam.sigma), empty);
    EXPECT_LT(scan.error_of(seam), empty ? 3 : 0.1);
  }
  EXPECT_EQ(result.summary.count(SeamStatus::inferred), 2);
  EXPECT_EQ(result.summary.unmatched_tiles, 1);
  EXPECT_EQ(result.summary.groups, 2);
}

TEST_P(Specimens, OneSpotIsEnoughWhereTheStageExpectsIt) {
  const auto lone = [](double row, double col) {
    return 1000 * std::exp(-(std::pow(row - 75, 2) + std::pow(col - 695, 2)) / 4);
  };
  TestScan scan =
      grid_of([&](double row, double col) { return col < 600 ? tissue()(row, col) : lone(row, col); },
              {0, 125, 250}, {0, 170, 340, 510, 680}, 1);
  scan.add_noise(10);
  const StitchResult result = stitch(scan);
  const Seam& seam = *std::ranges::find(result.seams, 4, &Seam::second);
  EXPECT_EQ(seam.status, SeamStatus::guided);
  EXPECT_LT(scan.error_of(seam), 0.1);
  EXPECT_EQ(result.summary.count(SeamStatus::inferred), 4);
}

TEST_P(Specimens, FaintSensorStripesDoNotMatchOnBareGlass) {
  TestScan scan = grid_of([](double row, double col) { return col < 380 ? tissue()(row, col) : 0; },
                          {0, 125, 250, 375}, {0, 170, 400, 570, 740}, 1);
  TestScan stripes;
  stripes.add({}, {}, Image<float>({1, kTile.cols}));
  stripes.add_noise(60, 5);
  scan.edit([&](float& pixel, Index /*row*/, Index col) { pixel += stripes.images[0](0, col); });
  scan.add_noise(60);
  for (const Seam& seam : stitch(scan).seams)
    EXPECT_EQ(seam.matched(), seam.second % 5 < 2) << seam.first << " to " << seam.second;
}

TEST_P(Specimens, TheFlawsOfARepeatingPatternShowWhichRepeatIsRight) {
  const Specimen flaws = spots(1.2, 5, 1, 7);
  const auto wrapped = [](double at, double period) {
    return period / kTwoPi * std::sin(at * kTwoPi / period);
  };
  const TestScan scan = three_by_three([&](double row, double col) {
    return tissue()(wrapped(row, 17), wrapped(col, 19)) + 0.3 * flaws(row, col);
  });
  const StitchResult result = stitch(scan);
  EXPECT_EQ(matched(result), 12);
  EXPECT_LT(scan.worst_error(result.positions), 0.05);
}

TEST_P(Specimens, TilesThatShareNothingAreNotMatched) {
  Index seams = 0;
  Index false_matches = 0;
  for (const double radius : {0.0, 1.2, 4.0}) {
    TestScan scan;
    for (Index k = 0; k < 36; ++k) {
      scan.add(
          {k / 6, k % 6}, {},
          radius == 0 ? Image<float>(kTile) : photograph(spots(radius, 8 * radius, 0.5, k + 1), {}, kTile));
    }
    scan.add_noise(10);
    const StitchResult result = stitch(scan, {.overlap_down = 15, .overlap_across = 15});
    seams += std::ssize(result.seams);
    false_matches += matched(result);
    EXPECT_EQ(result.stage.orientation, Orientation{});
    for (Index k = 0; k < 36; ++k)
      scan.truth[k] = {127.5 * static_cast<double>(scan.tiles[k].cell->row),
                       170.0 * static_cast<double>(scan.tiles[k].cell->col)};
    EXPECT_LT(scan.worst_error(result.positions), 1);
  }
  EXPECT_EQ(seams, 180);
  EXPECT_LE(false_matches, 1);
}

TEST_P(Specimens, BlankTilesLieWhereTheLayoutPutsThem) {
  for (const float level : {0.0F, 1234.5F, kNan}) {
    const TestScan scan =
        grid_of([=](double /*row*/, double /*col*/) { return level; }, {0, 120}, {0, 160}, 0);
    const StitchResult hinted = stitch(scan, {.overlap_down = 20, .overlap_across = 20});
    EXPECT_LT(scan.worst_error(hinted.positions), 1e-6);
    EXPECT_EQ(hinted.summary.count(SeamStatus::inferred), 4);
    EXPECT_FALSE(hinted.stage.guessed);
    EXPECT_TRUE(stitch(scan).stage.guessed);
  }
}

TEST_P(Specimens, TheStageModelGuidesTheSearchOnALattice) {
  const auto mesh = [](double row, double col) {
    return 500 * (std::sin(row * kTwoPi / 9) + std::sin(col * kTwoPi / 9));
  };
  TestScan scan =
      grid_of([&](double row, double col) { return col < 490 ? tissue()(row, col) : mesh(row, col); },
              {0, 125, 250}, {0, 170, 340, 510, 680}, 0.4);
  scan.add_noise(20);
  const StitchResult result = stitch(scan, {.search = 14});
  EXPECT_LT(scan.worst_error(result.positions), 0.15);
  for (const Seam& seam : result.seams) {
    if (seam.first % 5 < 3) continue;
    EXPECT_EQ(seam.status, SeamStatus::inferred);
  }
  EXPECT_GE(result.summary.repeating_seams, 7);
}

TEST_P(Specimens, ALatticeAloneIsNeverCalledMeasured) {
  TestScan scan = three_by_three([](double row, double col) {
    return 500 * (std::sin(row * kTwoPi / 9.3) + std::sin(col * kTwoPi / 8.1));
  });
  scan.add_noise(20);
  EXPECT_EQ(matched(stitch(scan)), 0);
}

TEST_P(Specimens, TheStepOfAGridIsAGuessIfTheSpecimenRepeats) {
  // The true steps plus one period are those of a usual overlap.
  TestScan scan = grid_of(
      [](double row, double col) {
        return 500 * (std::sin(row * kTwoPi / 33) + 1) * (std::sin(col * kTwoPi / 42) + 1);
      },
      {0, 102, 204}, {0, 138, 276});
  scan.add_noise(5);
  EXPECT_TRUE(stitch(scan).stage.guessed);
}

TEST_P(Specimens, OfEqualRepeatsTheNearestIsTakenOnlyIfTheStageIsPrecise) {
  // The steps are whole periods, so every tile shows nearly the same picture, as a sensor's pattern would.
  const auto chip = [](double row, double col) {
    return 500 * (std::sin(row * kTwoPi * 7 / 125) + 1) * (std::sin(col * kTwoPi * 9 / 170) + 1);
  };
  for (const double jitter : {1.5, 9.0}) {
    TestScan scan = three_by_three(chip, jitter);
    scan.add_noise(20);
    scan.stage(as_planned);
    const StitchResult result = stitch(scan);
    EXPECT_EQ(result.summary.repeating_seams, jitter < 2 ? 12 : 0);
    EXPECT_EQ(matched(result), 0);
    if (jitter > 2) continue;
    EXPECT_LT(scan.worst_error(result.positions), 0.1);
  }
}

TEST_P(Specimens, ATileMidwayBetweenTwoRepeatsIsLeftToTheStage) {
  constexpr double kPeriod = 23;
  constexpr Index kStray = 5;
  const auto chip = [](double row, double col) {
    const double from_dot = std::hypot(std::remainder(row, kPeriod), std::remainder(col, kPeriod));
    return 1000 * std::exp(-from_dot * from_dot / 8);
  };
  TestScan scan = grid_of(chip, {0, 120, 240, 360}, {0, 155, 310, 465}, 0);
  scan.stage([&](Index i) { return scan.truth[i]; });
  // The stage misses by just over half a period, so the nearest repeat is the wrong one, yet closes its
  // loops.
  constexpr double kMiss = 13.5;
  scan.truth[kStray].col += kMiss;
  scan.images[kStray] = photograph(chip, scan.truth[kStray], kTile);
  scan.add_noise(20);

  const StitchResult result = stitch(scan);
  for (const Seam& seam : result.seams) {
    const bool stray = seam.first == kStray || seam.second == kStray;
    EXPECT_EQ(seam.status, SeamStatus::inferred);
    EXPECT_NEAR(scan.error_of(seam), stray ? kMiss : 0, 0.2);
  }
  EXPECT_EQ(result.summary.repeating_seams, 20);
}

/// A chip whose middle tile the stage misplaced by most of a period. `flaws` scales what does not repeat.
TestScan chip_with_a_stray_tile(double flaws) {
  const auto chip = [&](double row, double col) {
    return 2000 + 500 * (std::sin(row * kTwoPi / 18.3) + 1) * (std::sin(col * kTwoPi / 21.5) + 1) +
           (flaws > 0 ? flaws * tissue()(row, col) : 0);
  };
  TestScan scan = three_by_three(chip, 1);
  scan.stage(as_planned);
  scan.truth[4].col += 19;
  scan.images[4] = photograph(chip, scan.truth[4], kTile);
  scan.edit([](float& pixel, Index row, Index col) {
    pixel *= static_cast<float>(1 - 0.3 * std::pow(std::hypot(row - 75, col - 100) / 125, 2));
  });
  return scan;
}

TEST_P(Specimens, FaintFlawsPutATileInItsTruePeriod) {
  TestScan scan = chip_with_a_stray_tile(0.06);
  scan.add_noise(20);
  const StitchResult result = stitch(scan);
  EXPECT_LT(scan.worst_error(result.positions), 0.5);
  EXPECT_EQ(matched(result), 12);
}

TEST_P(Specimens, TheCheckOfPeriodsKeepsToTheMemoryLimit) {
  if (on_gpu()) GTEST_SKIP() << "the GPU's own searches open several tiles at once";
  /// A tile that must be read, as a file must, and that counts how many such tiles are open.
  struct Counted final : ImageSource {
    Counted(const ImageView& own, std::atomic<int>& count) : pixels(own), open(count) {}
    ~Counted() override { --open; }
    [[nodiscard]] const ImageInfo& info() const override { return pixels.info(); }
    void read(const Rect& area, void* out, Index row_bytes) const override {
      pixels.read(area, out, row_bytes);
    }
    ImageView pixels;
    std::atomic<int>& open;
  };
  TestScan scan = chip_with_a_stray_tile(0.06);
  scan.add_noise(20);
  std::atomic<int> open = 0;
  std::atomic<bool> crowded = false;
  const TileReader reader = [&](Index tile) {
    if (++open > 2) crowded = true;
    return std::make_shared<Counted>(scan.images[tile].view(), open);
  };
  // The limit has room for only one pair of tiles, whatever the number of threads.
  const StitchResult result = StitchPlan({}, execution(0, 1)).run(scan.tiles, reader);
  EXPECT_FALSE(crowded);
  EXPECT_LT(scan.worst_error(result.positions), 0.5);
}

TEST_P(Specimens, APeriodThatOnlyTheStageChoseIsNotCalledMatched) {
  TestScan scan = chip_with_a_stray_tile(0);
  scan.add_noise(1);
  const StitchResult result = stitch(scan);
  EXPECT_EQ(matched(result), 0);
  EXPECT_EQ(result.summary.unmatched_tiles, 9);
  // The tiles that the stage placed well still lie on the pattern, whatever the shading.
  for (const Seam& seam : result.seams) {
    if (seam.first == 4 || seam.second == 4) continue;
    EXPECT_LT(scan.error_of(seam), 0.5);
  }
}

/// A scan of a pattern with flaws of the strength `flaws`, on a stage that misses by up to `jitter` pixels.
TestScan staged_scan(const Specimen& pattern, double flaws, double jitter) {
  TestScan scan = three_by_three(
      [&](double row, double col) {
        return 2000 + pattern(row, col) + (flaws > 0 ? flaws * tissue()(row, col) : 0);
      },
      jitter);
  scan.add_noise(12);
  scan.stage(as_planned);
  return scan;
}

Specimen lattice(double down, double across) {
  return [=](double row, double col) {
    return 400 * (std::cos(row * kTwoPi / down) + std::cos(col * kTwoPi / across));
  };
}

/// Adds clusters of 3x4 hot pixels, each of which is lit in about half of the tiles.
void add_blinking_clusters(TestScan& scan, std::initializer_list<Pixel> corners, float height) {
  std::mt19937 random(2);
  for (const Pixel corner : corners) {
    for (Image<float>& image : scan.images) {
      if (random() % 2 == 0) continue;
      image.edit({corner.row, corner.col, 3, 4},
                 [&](float& pixel, Index /*row*/, Index /*col*/) { pixel += height; });
    }
  }
}

TEST_P(Specimens, AFewBlinkingClustersDoNotChooseAmongRepeats) {
  TestScan scan = staged_scan(lattice(9.1, 11.3), 0.1, 4);
  add_blinking_clusters(scan, {{8, 40}, {70, 12}, {135, 120}, {90, 181}, {30, 160}}, 15000);
  const StitchResult result = stitch(scan);
  EXPECT_TRUE(result.summary.hot_pixels);
  EXPECT_EQ(matched(result), 12);
  EXPECT_LT(scan.worst_error(result.positions), 0.1);
}

TEST_P(Specimens, OneClusterThatWouldOutweighAnOverlapIsFound) {
  TestScan scan = three_by_three([](double /*row*/, double /*col*/) { return 100; });
  scan.add_noise(10);
  add_blinking_clusters(scan, {{70, 12}}, 100);
  EXPECT_TRUE(stitch(scan).summary.hot_pixels);
}

TEST_P(Specimens, PaddingDoesNotChooseAmongRepeats) {
  TestScan scan = staged_scan(lattice(9.1, 11.3), 0.1, 2);
  std::mt19937 random(1);
  for (Image<float>& image : scan.images) {
    const auto depth = [&] { return static_cast<Index>(1 + random() % 4); };
    const Rect picture{depth(), depth(), kTile.rows - 6, kTile.cols - 7};
    image.edit(image.all(), [&](float& pixel, Index row, Index col) {
      if (row < picture.row || row >= picture.end_row() || col < picture.col || col >= picture.end_col())
        pixel = 0;
    });
  }
  const StitchResult result = stitch(scan);
  EXPECT_EQ(matched(result), 12);
  EXPECT_LT(scan.worst_error(result.positions), 0.1);
}

TEST_P(Specimens, UndecidedRepeatsLeaveTheTilesAtTheirStagePositions) {
  for (const double period : {9.0, 11.3, 13.1}) {
    TestScan scan = staged_scan(lattice(period, 1.2 * period), 0, 6);
    const StitchResult result = stitch(scan);
    EXPECT_EQ(matched(result), 0);
    EXPECT_TRUE(std::isnan(result.stage.scale));
    for (Index tile = 0; tile < 9; ++tile) scan.truth[tile] = as_planned(tile);
    EXPECT_LT(scan.worst_error(result.positions), 1e-3);
  }
}

TEST_P(Specimens, OnlyItsFlawsFixATileAlongTheLinesOfAGrating) {
  const auto grating = [](double row, double col) { return 600 * std::cos((col + 0.8 * row) * kTwoPi / 11); };
  const TestScan flawed = staged_scan(grating, 0.1, 4);
  const StitchResult result = stitch(flawed);
  EXPECT_EQ(matched(result), 12);
  for (const Seam& seam : result.seams) EXPECT_LT(flawed.error_of(seam), 0.5);

  TestScan pure = staged_scan(grating, 0, 4);
  const StitchResult unmatched = stitch(pure);
  EXPECT_EQ(matched(unmatched), 0);
  for (Index tile = 0; tile < 9; ++tile) pure.truth[tile] = as_planned(tile);
  EXPECT_LT(pure.worst_error(unmatched.positions), 1e-3);
}

TEST_P(Specimens, LinesWhosePeriodDividesTheStepAreNotTakenForTheSensors) {
  const TestScan scan = staged_scan(lattice(125.0 / 8, 23), 0.1, 1);
  const StitchResult result = stitch(scan);
  EXPECT_EQ(matched(result), 12);
  EXPECT_LT(scan.worst_error(result.positions), 0.1);
}

TEST_P(Specimens, TheScatterOfAFewStepsDoesNotMoveTheTilesOnBareGlass) {
  TestScan scan = grid_of([](double row, double col) { return col < 480 ? tissue()(row, col) : 0; },
                          {0, 125, 250}, {0, 170, 340, 510, 680, 850}, 4);
  scan.add_noise(20);
  scan.stage([&](Index i) {
    return Point{125.0 * static_cast<double>(i / 6), 170.0 * static_cast<double>(i % 6)};
  });
  const StitchResult result = stitch(scan);
  EXPECT_EQ(matched(result), 12);
  EXPECT_NEAR(result.positions[17].row - result.positions[3].row, 250, 0.01);
  EXPECT_NEAR(result.positions[17].col - result.positions[3].col, 340, 0.01);
}

TEST_P(Specimens, AFleckThatDriftsOverBareGlassMovesNoTile) {
  const Image<float> fleck = photograph(tissue(), {}, {30, 30});
  for (const auto& corners :
       {std::pair(Pixel{20, 150}, Pixel{100, 90}), std::pair(Pixel{60, 5}, Pixel{61, 165})}) {
    TestScan scan = three_by_three([](double /*row*/, double /*col*/) { return 0; }, 0);
    for (const auto& place : {std::pair(3, corners.first), std::pair(4, corners.second)}) {
      const Pixel corner = place.second;
      scan.images[place.first].edit(
          {corner.row, corner.col, 30, 30},
          [&](float& pixel, Index row, Index col) { pixel = fleck(row - corner.row, col - corner.col); });
    }
    scan.add_noise(20);
    scan.stage(as_planned);
    const StitchResult result = stitch(scan);
    EXPECT_EQ(matched(result), 0);
    EXPECT_EQ(result.stage.orientation, Orientation{});
    EXPECT_LT(scan.worst_error(result.positions), 1e-3);
  }
}

TEST_P(Specimens, BlinkingHotPixelsAreLeftOut) {
  TestScan scan = three_by_three(spots(2, 8));
  scan.add_noise(100);
  std::mt19937 random(1);
  scan.edit([&](float& pixel, Index row, Index col) {
    if ((row * row * 31 + col * col * 17 + row * col) % 211 == 5 && random() % 2 == 0) pixel += 60000;
  });
  EXPECT_TRUE(expect_stitched(scan, 0.2).summary.hot_pixels);
}

TEST_P(Specimens, BlinkingClustersOfHotPixelsAreLeftOut) {
  TestScan clean = three_by_three(spots(2, 8));
  clean.add_noise(100);
  for (const Size cluster : {Size{2, 2}, Size{3, 3}, Size{1, 7}}) {
    TestScan scan = clean;
    std::mt19937 random(1);
    for (int k = 0; k < 80; ++k) {
      const Rect area{static_cast<Index>(random() % 148), static_cast<Index>(random() % 194), cluster.rows,
                      cluster.cols};
      for (Image<float>& image : scan.images) {
        if (random() % 2 == 0) continue;
        image.edit(area, [](float& pixel, Index row, Index col) {
          pixel += static_cast<float>(20000 + 9000 * ((row + 2 * col) % 3));
        });
      }
    }
    EXPECT_TRUE(expect_stitched(scan, 0.25).summary.hot_pixels);
  }
}

TEST_P(Specimens, BeadsSmallerThanAPixelAreNotTakenForHotPixels) {
  TestScan scan = three_by_three(
      [](double row, double col) {
        return std::fmod(std::abs(std::sin(row * 12.9898 + col * 78.233)) * 43758.5, 1) < 0.01 ? 1000 : 0;
      },
      0);
  scan.add_noise(10);
  EXPECT_FALSE(expect_stitched(scan).summary.hot_pixels);
}

TEST_P(Specimens, PaddingDoesNotDrawTheMatch) {
  for (const float blank : {0.0F, kNan, 100.0F, 65535.0F}) {
    TestScan scan =
        grid_of([](double row, double col) { return 4000 + tissue()(row, col); }, {0, 120}, {0, 165});
    scan.edit([&](float& pixel, Index row, Index col) {
      if (row < 5 || col > 190 + row / 30) pixel = blank;
    });
    EXPECT_TRUE(expect_stitched(scan, 0.03).summary.padding);
  }
}

TEST_P(Specimens, ASaturatedSpecimenIsNotTakenForPadding) {
  const Specimen glare = spots(14, 60);
  const TestScan scan = grid_of(
      [&](double row, double col) { return std::min(tissue()(row, col) + 8 * glare(row, col), 4095.0); },
      {0, 120}, {0, 165});
  EXPECT_FALSE(expect_stitched(scan, 0.1).summary.padding);
}

TEST_P(Specimens, TheOutlineOfAPartOnAClippedBackgroundIsNotTakenForPadding) {
  // The part has a corner in each overlap. Steep sides leave deep rims, and gentle ones leave shallow rims.
  for (const double slope : {0.7, 0.14}) {
    TestScan backlit = grid_of(
        [&](double row, double col) {
          const double down = std::abs(row - 132);
          const double across = std::abs(col - 180);
          const double outside = std::max(down + slope * across - 127, across + 1.4 * slope * down - 174);
          return 30 + 300 / (1 + std::exp(-outside));
        },
        {0, 115}, {0, 160});
    backlit.add_noise(3);
    backlit.edit([](float& pixel, Index /*row*/, Index /*col*/) { pixel = std::min(pixel, 255.0F); });
    TestScan on_black = backlit;
    on_black.edit([](float& pixel, Index /*row*/, Index /*col*/) { pixel = 255 - pixel; });
    for (const TestScan& scan : {backlit, on_black}) {
      const StitchResult result = stitch(scan);
      EXPECT_FALSE(result.summary.padding);
      EXPECT_EQ(matched(result), 4);
      EXPECT_LT(scan.worst_error(result.positions), 0.2);
    }
  }
}

TEST_P(Specimens, PaddingAroundBareGlassMatchesNothing) {
  for (const double most_turn : {0.0, 0.06}) {
    TestScan scan = three_by_three([](double /*row*/, double /*col*/) { return 100; });
    scan.add_noise(3);
    std::mt19937 random(1);
    std::uniform_real_distribution<double> share(-1, 1);
    for (Image<float>& image : scan.images) {
      const double turn = most_turn * share(random);
      const Offset drift{8 * share(random), 8 * share(random)};
      image.edit(image.all(), [&](float& pixel, Index row, Index col) {
        const double down = static_cast<double>(row) - 75;
        const double across = static_cast<double>(col) - 100;
        if (std::abs(down + turn * across + drift.down) > 75 ||
            std::abs(across - turn * down + drift.across) > 100)
          pixel = 255;
      });
    }
    const StitchResult result = stitch(scan);
    EXPECT_TRUE(result.summary.padding);
    EXPECT_EQ(matched(result), 0);
  }
}

TEST_P(Specimens, DoublesKeepTheirDetailOnAnyPedestalAndAtAnyScale) {
  const TestScan scan = grid_of(tissue(), {0}, {0, 170});
  for (const auto& units : {std::pair(1e6, 1e-5), std::pair(0.0, 1e-25), std::pair(0.0, 1e60)}) {
    std::vector<Image<double>> tiles(2, Image<double>(kTile));
    for (const Index k : {0, 1}) {
      std::ranges::transform(scan.images[k].pixels, tiles[k].pixels.begin(),
                             [&](float value) { return units.first + units.second * (value + 1.0); });
    }
    const TileReader reader = [&](Index k) { return std::make_shared<ImageView>(tiles[k].view()); };
    EXPECT_LT(scan.worst_error(StitchPlan({}, execution()).run(scan.tiles, reader).positions), 0.02);
  }
}

TEST_P(Specimens, ARuledSlideIsNotMirrored) {
  for (const double period : {23.0, 31.4, 37.7, 48.3}) {
    SCOPED_TRACE(period);
    const Specimen cells = spots(2, 70, 0.5, static_cast<std::uint64_t>(period));
    const auto line = [&](double at) {
      return 1000 * std::exp(-std::pow(std::remainder(at, period), 2) / 3);
    };
    TestScan scan = three_by_three(
        [&](double row, double col) { return std::max(line(row), line(col)) + cells(row, col); });
    scan.add_noise(20);
    EXPECT_EQ(stitch(scan).stage.orientation, Orientation{});
    scan.stage([&](Index i) { return scan.truth[i]; });
    const StitchResult result = stitch(scan);
    EXPECT_EQ(result.stage.orientation, Orientation{});
    EXPECT_LT(scan.worst_error(result.positions), 1);
  }
}

TEST_P(Specimens, ParallelLinesFixNoSeam) {
  TestScan scan = three_by_three([](double row, double col) { return tissue()(0.8 * row + 0.6 * col, 0); });
  scan.add_noise(20);
  EXPECT_EQ(matched(stitch(scan)), 0);
}

TEST_P(Specimens, AMatchThatTheOthersContradictIsRejected) {
  TestScan scan = three_by_three(tissue());
  // Something drifted through the middle tile's right edge alone.
  const Image<float> moved = photograph(tissue(), {scan.truth[4].row + 4, scan.truth[4].col}, kTile);
  scan.images[4].edit({0, 165, 150, 35},
                      [&](float& pixel, Index row, Index col) { pixel = moved(row, col); });
  const StitchResult result = stitch(scan);
  EXPECT_LT(scan.worst_error(result.positions), 0.15);
  ASSERT_EQ(result.summary.count(SeamStatus::rejected), 1);
  const Seam& seam = *std::ranges::find(result.seams, SeamStatus::rejected, &Seam::status);
  EXPECT_EQ(std::pair(seam.first, seam.second), std::pair(Index{4}, Index{5}));
  EXPECT_NEAR(seam.residual.down, -4, 0.15);
  EXPECT_LT(scan.error_of(seam), 0.15);
}

TEST_P(Specimens, BlurredAndNoisyTilesAreBinned) {
  TestScan scan = grid_of(spots(7, 24), {0, 300}, {0, 300, 600}, 4, {400, 400});
  scan.add_noise(900);
  EXPECT_LT(matched(stitch(scan, {.bin = 1})), 7);
  const StitchResult result = stitch(scan);
  EXPECT_EQ(result.summary.bin, 3);
  EXPECT_EQ(matched(result), 7);
  EXPECT_LT(scan.worst_error(result.positions), 1.5);
}

TEST_P(Specimens, MissingPixelsAreLeftOut) {
  TestScan scan = three_by_three(tissue());
  scan.images[4].fill({60, 80, 40, 120}, kNan);
  scan.images[1].fill({130, 0, 20, 60}, kInfinity);
  expect_stitched(scan, 0.1);
}

}  // namespace
}  // namespace subpix::test
