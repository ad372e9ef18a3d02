// Scans of every shape.
#include <numbers>

#include "engine/stitch/fixture.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

using Layouts = StitchTest;
SUBPIX_TEST_ON(devices, Layouts);

TEST_P(Layouts, StrongMatchesWinOverTheStageModelWhenRowsOverlapUnevenly) {
  expect_stitched(grid_of(tissue(), {0, 93, 190.5, 295.5}, {0, 180, 360, 540}));
}

TEST_P(Layouts, OneRowFarFromTheOthersIsFoundByAWiderSearch) {
  expect_stitched(grid_of(tissue(), {0, 132, 264, 330, 462, 594}, {0, 180, 360}));
}

TEST_P(Layouts, SingleRowsAndColumnsIgnoreAFixedSensorPattern) {
  for (TestScan scan : {grid_of(tissue(), {0, 130, 260}, {0}), grid_of(tissue(), {0}, {0, 180, 360}),
                        grid_of(tissue(), {0}, {0, 180})}) {
    TestScan sensor;
    sensor.add({}, {}, Image<float>(kTile));
    sensor.add_noise(300);
    scan.edit([&](float& pixel, Index row, Index col) { pixel += sensor.images[0](row, col); });
    const StitchResult result = expect_stitched(scan, 0.15);
    EXPECT_FALSE(result.stage.guessed);
    EXPECT_TRUE(std::isnan(result.summary.rms_residual));
  }
}

TEST_P(Layouts, OneTileLiesAtTheOrigin) {
  const StitchResult result = stitch(grid_of(tissue(), {7}, {9}));
  EXPECT_EQ(result.positions, std::vector<Point>(1));
  EXPECT_TRUE(result.seams.empty());
}

TEST_P(Layouts, TheLastColumnAndRowMayBeSmaller) {
  TestScan scan;
  for (const Pixel cell : {Pixel{0, 0}, Pixel{0, 1}, Pixel{1, 0}, Pixel{1, 1}}) {
    const Point place{128.3 * static_cast<double>(cell.row), 175.6 * static_cast<double>(cell.col)};
    scan.add(cell, place, photograph(tissue(), place, {150 - 60 * cell.row, 200 - 7 * cell.col}));
  }
  expect_stitched(scan);
}

TEST_P(Layouts, ABareSeamBeyondANarrowTileKeepsTheUsualOverlap) {
  const Specimen specimen = [](double row, double col) { return col > 100 ? tissue()(row, col) : 0; };
  TestScan scan = grid_of(specimen, {0, 125}, {-60, 30, 200, 370}, 0);
  for (const Index tile : {0, 4}) {
    scan.images[tile] = Image<float>({150, 120});
    scan.tiles[tile].size = scan.images[tile].size;
  }
  EXPECT_LT(scan.worst_error(stitch(scan).positions), 0.1);
}

TEST_P(Layouts, PlacesImagedManyTimesJoinTheirNeighbours) {
  std::vector<double> lefts(36);
  for (std::size_t i = 0; i < lefts.size(); ++i) lefts[i] = i < 18 ? 0 : 170;
  TestScan scan = grid_of(tissue(), {0, 125}, lefts);
  scan.stage([&](Index i) { return Point{i < 36 ? 0.0 : 125.0, lefts[i % 36]}; });
  expect_stitched(scan);
}

TEST_P(Layouts, AMissingColumnLeavesTwoGroupsThatTheModelPlaces) {
  TestScan scan = grid_of(tissue(), {0, 128, 256}, {0, 175, 350, 525, 700}, 0.5);
  for (const Index tile : {12, 7, 2}) scan.erase(tile);
  const StitchResult result = stitch(scan);
  EXPECT_EQ(result.summary.groups, 2);
  EXPECT_LT(scan.worst_error(result.positions), 1);
  for (const Seam& seam : result.seams) EXPECT_LT(std::hypot(seam.residual.down, seam.residual.across), 0.03);
}

TEST_P(Layouts, WideOverlapsAreFound) {
  expect_stitched(grid_of(tissue(), {0, 75, 150}, {0, 100, 200}));
  expect_stitched(grid_of(tissue(), {0, 22, 44}, {0, 30, 60}));
}

TEST_P(Layouts, FlippedAndSwappedAxesAreFoundAndReported) {
  const TestScan upright = grid_of(tissue(), {0, 128, 256}, {0, 175, 350});
  for (unsigned way = 0; way < 16; ++way) {
    SCOPED_TRACE(way);
    const Orientation orientation{(way & 1U) != 0, (way & 2U) != 0, (way & 4U) != 0};
    TestScan scan = upright;
    for (Tile& tile : scan.tiles) {
      const Pixel cell{orientation.flipped_down ? -tile.cell->row : tile.cell->row,
                       orientation.flipped_across ? -tile.cell->col : tile.cell->col};
      const Point place{128 * static_cast<double>(cell.row), 175 * static_cast<double>(cell.col)};
      tile.cell = orientation.swapped ? Pixel{cell.col, cell.row} : cell;
      if (way >= 8) tile.stage = orientation.swapped ? Point{place.col, place.row} : place;
    }
    const StitchResult result = expect_stitched(scan);
    EXPECT_EQ(result.stage.orientation, orientation);
    EXPECT_EQ(result.seams.size(), 12U);
    for (const Seam& seam : result.seams) EXPECT_GT(std::max(seam.shift.down, seam.shift.across), 100);
  }
}

TEST_P(Layouts, AStatedStepThatIsThirtyPixelsOffIsCorrected) {
  TestScan scan = grid_of(tissue(), {0, 115, 230, 345}, {0, 160, 320, 480});
  const std::vector<Tile> cells = scan.tiles;
  const StitchResult hinted = stitch(scan, {.overlap_down = 3.3, .overlap_across = 5});
  EXPECT_LT(scan.worst_error(hinted.positions), 0.05);
  scan.stage([&](Index i) {
    return Point{145 * static_cast<double>(cells[i].cell->row),
                 190 * static_cast<double>(cells[i].cell->col)};
  });
  EXPECT_NEAR(expect_stitched(scan).stage.scale, 0.82, 0.02);
}

TEST_P(Layouts, StagePositionsInTheWrongUnitStillWork) {
  TestScan scan = grid_of(tissue(), {0, 128, 256}, {0, 175, 350});
  scan.stage([&](Index i) { return Point{5 + scan.truth[i].row / 1000, scan.truth[i].col / 1000}; });
  EXPECT_NEAR(expect_stitched(scan).stage.scale, 1000, 0.1);
}

TEST_P(Layouts, BricksAndWindingPathsNeedNoGrid) {
  TestScan bricks;
  TestScan ring;
  for (int k = 0; k < 12; ++k) {
    const int row = k / 4;
    const Point brick{125.3 * row, 170.2 * (k % 4 + 0.5 * (row % 2))};
    bricks.add({}, brick, photograph(tissue(), brick, kTile));
    const Point along{210 * std::sin(k * std::numbers::pi / 6), 280 * std::cos(k * std::numbers::pi / 6)};
    ring.add({}, along, photograph(tissue(), along, kTile));
  }
  for (TestScan* scan : {&bricks, &ring})
    scan->stage([&](Index i) {
      return Point{scan->truth[i].row + static_cast<double>(i % 3),
                   scan->truth[i].col - static_cast<double>(i % 4)};
    });
  EXPECT_EQ(expect_stitched(bricks).seams.size(), 23U);
  EXPECT_EQ(expect_stitched(ring).seams.size(), 12U);
}

TEST_P(Layouts, TilesThatDoNotTouchKeepTheirStagePositions) {
  TestScan scan = grid_of(tissue(), {0, 400}, {0, 500}, 0);
  scan.stage([&](Index i) { return scan.truth[i]; });
  const StitchResult result = stitch(scan);
  EXPECT_LT(scan.worst_error(result.positions), 1e-6);
  EXPECT_TRUE(result.seams.empty());
  EXPECT_EQ(result.summary.unmatched_tiles, 4);
}

TEST_P(Layouts, ScansThatCannotBeAreRefused) {
  const auto refusal = [](const TestScan& scan, const char* words) {
    EXPECT_THAT([&] { static_cast<void>(stitch(scan)); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
  };
  const TestScan good = grid_of(tissue(), {0}, {0, 170});
  refusal({}, "no tiles");
  TestScan scan = good;
  scan.tiles[1].cell = Pixel{};
  refusal(scan, "tiles 0 and 1 are both in row 0, column 0");
  scan.stage([](Index /*tile*/) { return Point{}; });
  refusal(scan, "stage positions that differ");
  scan.tiles[1].stage->row = kNan;
  refusal(scan, "not a number");
  scan = good;
  scan.tiles[1].size.cols = 199;
  refusal(scan, "tile 1 is 150x200, but the layout says 150x199");
  EXPECT_THROW(StitchPlan({.overlap_down = 100}), OptionError);
  EXPECT_THROW(StitchPlan({.search = -1}), OptionError);
  EXPECT_THROW(StitchPlan({.bin = -1}), OptionError);
}

}  // namespace
}  // namespace subpix::test
