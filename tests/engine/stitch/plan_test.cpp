// Accuracy, the stage model, and the promises that every job makes.
#include <atomic>

#include "engine/stitch/fixture.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

using StitchPlans = StitchTest;
SUBPIX_TEST_ON(devices, StitchPlans);

using StitchAccuracy = StitchTest;
SUBPIX_TEST_ON(targets, StitchAccuracy);

constexpr ScanSceneOptions kSmall{.grid = {4, 4}, .tile = {200, 260}, .overlap = 16};

TEST_P(StitchAccuracy, CleanSeamsAreGoodToAHundredthOfAPixel) {
  const TestScan scan(ScanSceneOptions{
      .grid = {3, 3}, .tile = {200, 260}, .overlap = 18, .shading = 0, .sensor_pattern = 0, .noise = 0});
  for (const Seam& seam : expect_stitched(scan, 0.01).seams) {
    EXPECT_LT(scan.error_of(seam), 0.01);
    EXPECT_GT(seam.score, 0.999);
  }
}

TEST_P(StitchPlans, ThinOverlapsHaveNoBias) {
  std::vector<double> lefts(30);
  for (std::size_t k = 0; k < lefts.size(); ++k) lefts[k] = 68 * static_cast<double>(k);
  const TestScan scan = grid_of(tissue(), {0}, lefts, 1, {200, 80});
  // Thirty seams add up, so this allows each a bias of 0.005 px.
  expect_stitched(scan, 0.15);
}

TEST_P(StitchPlans, SigmaIsHonestAndTheSolveBeatsItsSeams) {
  const TestScan scan(ScanSceneOptions{.grid = {7, 7}, .tile = {200, 260}, .overlap = 16, .noise = 400});
  const StitchResult result = stitch(scan);
  double errors = 0;
  double variances = 0;
  double solved = 0;
  for (Seam seam : result.seams) {
    ASSERT_TRUE(seam.matched());
    errors += std::pow(scan.error_of(seam), 2);
    variances += 2 * seam.sigma * seam.sigma;
    seam.shift = {seam.shift.down - seam.residual.down, seam.shift.across - seam.residual.across};
    solved += std::pow(scan.error_of(seam), 2);
  }
  EXPECT_NEAR(std::sqrt(variances / errors), 1, 0.35);
  EXPECT_LT(solved, 0.75 * errors);
}

TEST_P(StitchPlans, TheStageModelIsRecovered) {
  const TestScan scan(ScanSceneOptions{
      .grid = {7, 7}, .tile = {200, 260}, .overlap = 20, .jitter = 0.7, .backlash = 6, .angle = 1.2});
  const StitchResult result = expect_stitched(scan, 0.1);
  const StageModel& stage = result.stage;
  EXPECT_NEAR(stage.overlap.down, 20, 0.3);
  EXPECT_NEAR(stage.overlap.across, 20, 0.3);
  // A step is the difference of two positions.
  EXPECT_NEAR(stage.repeatability.down, 1, 0.35);
  EXPECT_NEAR(stage.repeatability.across, 1, 0.35);
  EXPECT_NEAR(stage.backlash.across, 6, 0.6);
  EXPECT_NEAR(stage.backlash.down, 0, 0.6);
  EXPECT_NEAR(stage.angle, 1.2, 0.1);
  EXPECT_EQ(std::ranges::min(result.positions, {}, &Point::row).row, 0);
  EXPECT_EQ(std::ranges::min(result.positions, {}, &Point::col).col, 0);
}

TEST_P(StitchPlans, TheModelStandsInWhereTheSlideIsBare) {
  const TestScan scan(ScanSceneOptions{.grid = {8, 8},
                                       .tile = {200, 260},
                                       .overlap = 15,
                                       .jitter = 0.3,
                                       .backlash = 6,
                                       .angle = 1,
                                       .empty = 0.7});
  const StitchResult result = stitch(scan);
  EXPECT_GT(result.summary.count(SeamStatus::inferred), 15);
  for (const Seam& seam : result.seams)
    EXPECT_LT(scan.error_of(seam), seam.matched() ? 1 + 3 * seam.sigma : 2);
}

TEST_P(StitchPlans, LongSeamsThatAreBareInTheMiddleAreSearchedWhole) {
  TestScan scan(ScanSceneOptions{.grid = {2, 24}, .tile = {600, 100}, .overlap = 30, .angle = 0});
  scan.images[7].fill({150, 0, 300, 100}, kNan);
  for (const Seam& seam : expect_stitched(scan, 0.3).seams) EXPECT_LT(scan.error_of(seam), 0.05);
}

TEST_P(StitchPlans, ThreadsMemoryAndRepeatsChangeNothing) {
  const TestScan scan(kSmall);
  StitchPlan plan({}, execution());
  const std::vector<Point> first = plan.run(scan.tiles, scan.reader()).positions;
  const TestScan other = grid_of(tissue(), {0}, {0, 170});
  EXPECT_LT(other.worst_error(plan.run(other.tiles, other.reader()).positions), 0.02);
  EXPECT_EQ(plan.run(scan.tiles, scan.reader()).positions, first);
  EXPECT_EQ(StitchPlan({}, execution(1)).run(scan.tiles, scan.reader()).positions, first);

  TestScan expected = scan;
  expected.truth = first;
  EXPECT_LT(expected.worst_error(StitchPlan({}, execution(0, 1)).run(scan.tiles, scan.reader()).positions),
            1e-4);
  EXPECT_LT(
      expected.worst_error(StitchPlan({}, {{Device::Kind::cpu}}).run(scan.tiles, scan.reader()).positions),
      0.002);
}

TEST_P(StitchPlans, AClusterRetouchesTilesAsTheRunDoes) {
  struct Worker final : Cluster {
    explicit Worker(const TestScan& own) : scan(own) {}
    [[nodiscard]] int size() const override { return 1; }
    void send(std::span<const std::string> requests) override {
      for (const std::string& request : requests)
        replies.push_back(StitchPlan({}, execution()).answer(request, scan.tiles, scan.reader()));
    }
    [[nodiscard]] std::optional<std::string> receive() override { return replies.at(received++); }

    const TestScan& scan;
    std::vector<std::string> replies;
    std::size_t received = 0;
  };
  TestScan scan(ScanSceneOptions{.grid = {5, 5}, .tile = {100, 100}, .overlap = 30});
  scan.edit([](float& pixel, Index row, Index /*col*/) { pixel = row < 4 ? 0 : pixel; });
  for (std::size_t k = 0; k < scan.images.size(); k += 3) scan.images[k].fill({40, 85, 2, 2}, 1e6F);
  Worker worker(scan);
  const StitchResult shared = StitchPlan({}, execution()).run(scan.tiles, scan.reader(), {}, &worker);
  EXPECT_GT(worker.received, 0U);
  EXPECT_TRUE(shared.summary.padding);
  EXPECT_TRUE(shared.summary.hot_pixels);
  scan.truth = stitch(scan).positions;
  EXPECT_LT(scan.worst_error(shared.positions), 1e-4);
}

TEST_P(StitchPlans, EachTileIsReadAboutOnce) {
  const ScanScene scene({.grid = {5, 40}, .tile = {120, 120}, .overlap = 22});
  std::atomic<int> opened = 0;
  const TileReader counting = [&](Index tile) {
    ++opened;
    return scene.reader()(tile);
  };
  // The memory limit has room for a sixth of the scan.
  const StitchResult result = StitchPlan({}, execution(2, 4 << 20)).run(scene.tiles(), counting);
  EXPECT_EQ(result.summary.count(SeamStatus::measured), 355);
  EXPECT_LT(opened, 250);
}

TEST_P(StitchPlans, TilesInDeviceMemoryGiveTheSameResult) {
  if (!on_gpu()) GTEST_SKIP() << "needs the GPU";
  const TestScan scan(kSmall);
  const TileReader resident = [&](Index tile) -> std::shared_ptr<const ImageSource> {
    struct Owned {
      DeviceCopy copy;
      ImageView view = copy.view();
    };
    const auto owned = std::make_shared<Owned>(Owned{DeviceCopy(scan.images[tile].view())});
    return {owned, &owned->view};
  };
  const StitchResult result = StitchPlan().run(scan.tiles, resident);
  EXPECT_EQ(result.summary.device.kind, Device::Kind::cuda);
  EXPECT_EQ(result.positions, stitch(scan).positions);
}

TEST_P(StitchPlans, APlanOutlivesCancellingAndAFailedRead) {
  const TestScan scan(kSmall);
  StitchPlan plan({}, execution());
  EXPECT_THROW(static_cast<void>(plan.run(scan.tiles, scan.reader(), [](double /*done*/) { return false; })),
               Cancelled);
  const TileReader failing = [&](Index tile) {
    return tile == 11 ? throw InputError("unreadable") : scan.reader()(tile);
  };
  EXPECT_THROW(static_cast<void>(plan.run(scan.tiles, failing)), InputError);
  std::vector<double> shares;
  const StitchResult result = plan.run(scan.tiles, scan.reader(), [&](double done) {
    shares.push_back(done);
    return true;
  });
  EXPECT_LT(scan.worst_error(result.positions), 0.1);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_EQ(shares.back(), 1);
}

}  // namespace
}  // namespace subpix::test
