// Disparity of scenes whose truth is known.
#include "subpix/disparity.h"

#include <deque>

#include "core/median.h"
#include "core/rect.h"
#include "engine/lapped/fixture.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

constexpr Size kSize{96, 128};
constexpr DisparityOptions kRange{DisparityRange{0, 12}};
const std::vector<Offset> kStereo{{0, 0}, {0, 1}};
const std::vector<Offset> kSquare{{-0.5, -0.5}, {-0.5, 0.5}, {0.5, -0.5}, {0.5, 0.5}};

/// What a camera at this offset sees.
using World = std::function<Brightness(Offset offset)>;

World wall(double disparity, const Brightness& scene = waves()) {
  return [=](Offset offset) {
    return [=](double row, double col) {
      return scene(row + disparity * offset.down, col + disparity * offset.across);
    };
  };
}

/// A box of high contrast at disparity 9, before a faint wall at 2.
World box_on_wall() {
  return [](Offset offset) {
    return [=, near = wall(9, waves(2))(offset), far = wall(2)(offset)](double row, double col) {
      const bool box =
          std::abs(row + 9 * offset.down - 47.5) < 24 && std::abs(col + 9 * offset.across - 63.5) < 24;
      return box ? 3 * near(row, col) : far(row, col);
    };
  };
}

struct Photographs {
  Photographs(const World& world, const std::vector<Offset>& offsets, float noise = 0, Size size = kSize) {
    for (const Offset& offset : offsets) {
      Image<float>& image = pictures.emplace_back(draw(size, world(offset))).images[0];
      add_noise(image, noise, pictures.size());
      cameras.push_back({{pictures.back().bands()}, offset});
    }
  }

  std::deque<Picture> pictures;
  std::vector<Camera> cameras;
};

/// The median error of the tiles two or more from the edge. A tile with no match counts as infinite.
double median_error(const DisparityResult& result, double truth) {
  std::vector<double> errors;
  for (Index row = 2; row < result.tiles.rows - 2; ++row) {
    for (Index col = 2; col < result.tiles.cols - 2; ++col)
      errors.push_back(
          std::fmin(std::abs(result.disparity[row * result.tiles.cols + col] - truth), kInfinity));
  }
  return median(errors);
}

class Disparity : public BackendTest {
 protected:
  static DisparityResult measure(const std::vector<Camera>& cameras, const DisparityOptions& options = kRange,
                                 const DisparityExtras& extras = {}) {
    return DisparityPlan(options, execution()).run(cameras, extras);
  }
};
SUBPIX_TEST_ON(devices, Disparity);

TEST_P(Disparity, EveryFractionOfAPixelIsUnbiasedToTheEndsOfTheRange) {
  for (const double truth : {-3.0, -0.25, 0.0, 1.5, 2.8, 7.0}) {
    const DisparityResult result =
        measure(Photographs(wall(truth), kStereo).cameras, {DisparityRange{-3, 7}});
    EXPECT_LT(median_error(result, truth), 0.008) << truth;
    EXPECT_NEAR(result.summary.median, truth, 0.004);
    EXPECT_GT(result.summary.median_confidence, 0.6);
    EXPECT_GE(result.summary.matched, 12 * 15);
  }
}

TEST_P(Disparity, AnyDirectionOriginAndUnitOfOffsetsWorks) {
  for (const std::vector<Offset>& offsets : {std::vector<Offset>{{0, 0}, {-1, 0}},
                                             {{0.3, 0.2}, {-0.4, 0.9}, {0, -0.7}},
                                             {{0, 0}, {0, 1}, {0, 2}, {0, 3}}}) {
    for (const double unit : {1.0, 250.0}) {
      Photographs scene(wall(4.3), offsets);
      for (Camera& camera : scene.cameras)
        camera.offset = {unit * camera.offset.down, unit * camera.offset.across};
      EXPECT_LT(unit * median_error(measure(scene.cameras, {DisparityRange{0, 9 / unit}}), 4.3 / unit),
                0.008);
    }
  }
}

TEST_P(Disparity, MoreCamerasAverageMoreNoise) {
  std::vector<Offset> grid(16);
  for (int k = 0; k < 16; ++k) grid[k] = {(k / 4 - 1.5) / 3, (k % 4 - 1.5) / 3};
  const double two = median_error(measure(Photographs(wall(5.4), kStereo, 0.6F).cameras), 5.4);
  const double sixteen = median_error(measure(Photographs(wall(5.4), grid, 0.6F).cameras), 5.4);
  EXPECT_LT(two, 0.15);
  EXPECT_LT(sixteen, two / 2);
}

TEST_P(Disparity, GainsPedestalsAndSampleTypesDoNotMatter) {
  const Photographs scene(wall(5.4), kStereo, 0.1F);
  const DisparityResult plain = measure(scene.cameras);
  Image<std::uint16_t> thermal(kSize);
  Image<double> tiny(kSize);
  thermal.edit(thermal.all(), [&](std::uint16_t& pixel, Index row, Index col) {
    pixel = static_cast<std::uint16_t>(std::lround(40000 + 100 * scene.pictures[0].images[0](row, col)));
    tiny(row, col) = 1e-20 * scene.pictures[1].images[0](row, col);
  });
  const ImageView views[] = {thermal.view(), tiny.view()};
  const DisparityResult scaled = measure({{{{&views[0]}}, kStereo[0]}, {{{&views[1]}}, kStereo[1]}});
  EXPECT_THAT(scaled.disparity, testing::Pointwise(testing::NanSensitiveFloatNear(0.005F), plain.disparity));
}

TEST_P(Disparity, ColourAndRawImagesInEveryPatternAreMeasured) {
  const Photographs grey(wall(5.4, waves(1, 1.5)), kStereo);
  std::deque<Picture> colours;
  for (const Picture& picture : grey.pictures) {
    std::vector<Image<float>> bands(3, picture.images[0]);
    for (float& pixel : bands[0].pixels) pixel = 0.4F * pixel + 30;
    colours.emplace_back(bands);
  }
  EXPECT_LT(
      median_error(measure({{{colours[0].bands()}, kStereo[0]}, {{colours[1].bands()}, kStereo[1]}}), 5.4),
      0.02);
  for (const Bayer pattern : kPatterns) {
    const Picture left = colours[0].mosaic(pattern);
    const Picture right = colours[1].mosaic(pattern);
    EXPECT_LT(
        median_error(measure({{{left.bands(), pattern}, kStereo[0]}, {{right.bands(), pattern}, kStereo[1]}}),
                     5.4),
        0.02);
  }
}

TEST_P(Disparity, WhatCannotMatchIsNan) {
  const Brightness texture = waves();
  const World lines = wall(5, [&](double row, double /*col*/) { return texture(row, 0); });
  const World blank = wall(5, [](double /*row*/, double /*col*/) { return 1234.5; });
  const World missing = wall(5, [](double /*row*/, double /*col*/) { return kNan; });
  for (const Photographs& scene :
       {Photographs(blank, kStereo), Photographs(blank, kStereo, 1), Photographs(blank, kSquare, 1),
        Photographs(missing, kStereo), Photographs(lines, kStereo), Photographs(lines, kStereo, 0.05F)}) {
    const DisparityResult result = measure(scene.cameras);
    EXPECT_THAT(result.disparity, testing::Each(testing::IsNan()));
    EXPECT_THAT(result.confidence, testing::Each(0));
    EXPECT_EQ(result.summary.matched, 0);
  }
  const DisparityResult beyond = measure(Photographs(wall(12.9), kStereo).cameras);
  EXPECT_LT(beyond.summary.matched, 10);
  EXPECT_GT(beyond.summary.out_of_range, 150);
}

TEST_P(Disparity, AFaintWallKeepsItsDisparityBesideABrightBox) {
  const DisparityResult result = measure(Photographs(box_on_wall(), kStereo).cameras);
  int wrong = 0;
  // The box's left side hides the wall from the second camera.
  for (Index row = 0; row < 12; ++row) {
    for (Index col = 5; col < 16; ++col)
      wrong += static_cast<int>(
          !(std::abs(result.disparity[16 * row + col] - (row >= 3 && row < 9 && col < 11 ? 9 : 2)) < 0.5));
  }
  EXPECT_LE(wrong, 3);
}

TEST_P(Disparity, PixelsEndAtAnEdgeAndWhatIsHiddenIsFilledFromBehind) {
  for (const bool upright : {false, true}) {
    const Photographs scene(box_on_wall(), {{0, 0}, upright ? Offset{1, 0} : Offset{0, 1}});
    const DisparityResult bare = measure(scene.cameras, {.step = 1});
    const DisparityResult filled = measure(scene.cameras, {.step = 1, .fill = true});
    ASSERT_EQ(bare.tiles, kSize);
    Index wrong = 0;
    for (Index k = 0; k < kSize.area(); ++k) {
      const bool box = contains({24, 40, 48, 48}, {k / kSize.cols, k % kSize.cols, 1, 1});
      wrong += Index{!(std::abs(filled.disparity[k] - (box ? 9.0F : 2.0F)) < 0.5)};
      ASSERT_EQ(bare.confidence[k] > 0, filled.disparity[k] == bare.disparity[k]);
    }
    EXPECT_LT(wrong, kSize.area() / 40);
    EXPECT_TRUE(std::isnan(bare.disparity[upright ? 19 * kSize.cols + 64 : 48 * kSize.cols + 35]));
    EXPECT_EQ(filled.confidence, bare.confidence);
    EXPECT_EQ(filled.summary.filled, kSize.area() - bare.summary.matched);
  }
}

TEST_P(Disparity, TilesOfAGroundPlaneKeepTheirPrecisionAndConfidence) {
  const World ground = [scene = waves(1, 1.5)](Offset offset) {
    return [=](double row, double col) { return scene(row, col + (2 + 0.4 * row) * offset.across); };
  };
  const DisparityResult result = measure(Photographs(ground, kStereo, 0, {48, 128}).cameras, {});
  for (Index row = 1; row < 5; ++row) {
    EXPECT_NEAR(result.disparity[16 * row + 9], 2 + 0.4 * (8 * static_cast<double>(row) + 3.5), 0.04);
    EXPECT_GT(result.confidence[16 * row + 9], 0.5);
  }
}

TEST_P(Disparity, AnArrayTooNoisyForItsPixelsIsSwept) {
  const DisparityResult result = measure(Photographs(wall(5.4), kSquare, 1.6F).cameras);
  EXPECT_GT(result.summary.matched, 150);
  EXPECT_LT(median_error(result, 5.4), 0.3);
}

TEST_P(Disparity, RowsOutOfLineAreFoundAndRemoved) {
  for (const double down : {0.7, -7.0}) {
    Photographs scene(wall(5.4), kStereo);
    scene.pictures[1].images[0].edit(whole(kSize), [&, own = waves()](float& pixel, Index row, Index col) {
      const auto x = static_cast<double>(col);
      pixel = static_cast<float>(own(static_cast<double>(row) - down - x / 128, x + 5.4));
    });
    const DisparityResult result = measure(scene.cameras);
    EXPECT_LT(median_error(result, 5.4), 0.015);
    EXPECT_THAT(result.summary.survey.misalignment,
                testing::Optional(testing::ElementsAre(testing::DoubleNear(down, 0.1),
                                                       testing::DoubleNear(down + 1, 0.1))));
  }
  EXPECT_FALSE(measure(Photographs(wall(5.4), kStereo, 0.1F).cameras).summary.survey.misalignment);
}

TEST_P(Disparity, AHoleInOneCameraIsCoveredByTheOthers) {
  Photographs scene(wall(5.4), kSquare);
  scene.pictures[0].images[0].fill({10, 10, 76, 108}, kNan);
  EXPECT_LT(median_error(measure(scene.cameras), 5.4), 0.008);
}

TEST_P(Disparity, PointSpreadFunctionsAndOwnCentresUndoACamerasShift) {
  Photographs scene(wall(5.4), kStereo);
  const Picture psfs[] = {Picture(gaussian(0.6)), Picture(gaussian(1.1, {0.8, 0.7}))};
  for (int i = 0; i < 2; ++i)
    std::ranges::copy(convolved(scene.pictures[i].images[0], psfs[i].images[0]).pixels,
                      scene.pictures[i].images[0].pixels.begin());
  EXPECT_GT(median_error(measure(scene.cameras), 5.4), 0.5);
  std::vector<Point> centres = tile_centres(kSize);
  for (Point& centre : centres) centre = {centre.row + 0.8, centre.col + 0.7};
  scene.cameras[1].centres = centres;
  EXPECT_LT(median_error(measure(scene.cameras), 5.4), 0.05);
  scene.cameras[1].centres = {};
  for (int i = 0; i < 2; ++i) scene.cameras[i].psfs = psfs[i].bands();
  EXPECT_LT(median_error(measure(scene.cameras), 5.4), 0.05);
}

TEST_P(Disparity, OwnCentresHoldWhenLittleMemoryReducesThePictures) {
  const Size size{520, 530};
  Photographs scene(wall(5.4), kStereo, 0, size);
  std::vector<Point> centres = tile_centres(size);
  for (Point& centre : centres) centre.col += 3;
  scene.cameras[1].centres = centres;
  const DisparityResult result = DisparityPlan(kRange, execution(1, 8'000'000)).run(scene.cameras);
  EXPECT_EQ(result.summary.survey.reduction, 2);
  EXPECT_LT(median_error(result, 8.4), 0.02);
}

TEST_P(Disparity, ReducedPicturesAreMendedAlikeOnEveryDevice) {
  const Size size{521, 531};
  const Photographs grey(wall(5.4, waves(1, 1.5)), kStereo, 0, size);
  std::deque<Picture> colours;
  std::deque<Picture> mosaics;
  for (const Picture& picture : grey.pictures) {
    std::vector<Image<float>> bands(3, picture.images[0]);
    for (Image<float>& band : bands) {
      for (Index k = 1; k <= 50; ++k) band(10 * k, 7 * k) = k % 5 == 0 ? kNan : 500;
    }
    mosaics.push_back(colours.emplace_back(bands).mosaic(Bayer::grbg));
  }
  for (const bool raw : {false, true}) {
    std::vector<Camera> cameras = grey.cameras;
    for (int k = 0; k < 2; ++k) {
      cameras[k].shot.bands = (raw ? mosaics : colours)[k].bands();
      if (raw) cameras[k].shot.bayer = Bayer::grbg;
    }
    const DisparityResult result = DisparityPlan(kRange, execution(1, 8'000'000)).run(cameras);
    EXPECT_EQ(result.summary.survey.reduction, 2);
    EXPECT_EQ(result.summary.survey.hot_pixels, 80);
    EXPECT_LT(median_error(result, 5.4), 0.02);
  }
}

TEST_P(Disparity, AnInitialMapIsRefinedAndKeptWhereNothingMatches) {
  Photographs scene(wall(5.4), kStereo);
  for (Picture& picture : scene.pictures) picture.images[0].fill({64, 0, 32, 128}, 0);
  for (const float guess : {5.0F, 6.6F}) {
    for (const Size size : {kSize, tile_grid(kSize)}) {
      Picture initial(Image<float>(size, 16 * guess));
      initial.images[0].fill({0, 0, size.rows / 12, size.cols}, kNan);
      const DisparityResult result = measure(scene.cameras, {}, {initial.bands()[0], 1.0 / 16});
      EXPECT_LT(median_error(result, 5.4), 0.02);
      EXPECT_TRUE(std::isnan(result.disparity[8]));
      EXPECT_EQ(result.disparity[11 * 16 + 8], guess);
      EXPECT_EQ(result.confidence[11 * 16 + 8], 0);
      EXPECT_GE(result.summary.kept, 3 * 16);
    }
  }
}

TEST_P(Disparity, FusionAveragesNoiseAndLeavesOutOccludedViews) {
  std::vector<Offset> grid(9);
  for (int k = 0; k < 9; ++k) grid[k] = {k / 3 - 1.0, k % 3 - 1.0};
  Bands fused(kSize, 1);
  measure(Photographs(box_on_wall(), grid, 0.2F).cameras, kRange, {.fused = fused.sinks()});
  const Image<float> truth = draw(kSize, box_on_wall()({}));
  EXPECT_LT(rms_difference(fused[0], truth, {8, 8, 80, 16}), 0.085);
  EXPECT_LT(rms_difference(fused[0], truth, {16, 32, 64, 64}), 0.2);
  EXPECT_LT(rms_difference(fused[0], truth, truth.all()), 0.15);

  Photographs scene(wall(4), kSquare, 0.1F);
  scene.pictures[0].images[0].fill({30, 30, 6, 40}, 5);
  Bands around(kSize, 1);
  measure(scene.cameras, kRange, {.fused = around.sinks()});
  EXPECT_LT(rms_difference(around[0], draw(kSize, waves()), {8, 8, 80, 112}), 0.06);
}

TEST_P(Disparity, FusionBringsEveryCameraToTheFirstsExposure) {
  Photographs scene(wall(4), kSquare, 0.1F);
  for (int camera = 1; camera < 4; ++camera) {
    const auto k = static_cast<float>(camera);
    for (float& pixel : scene.pictures[camera].images[0].pixels) pixel = (0.7F + 0.15F * k) * pixel + 100 * k;
  }
  Bands fused(kSize, 1);
  measure(scene.cameras, kRange, {.fused = fused.sinks()});
  EXPECT_LT(rms_difference(fused[0], draw(kSize, waves()), {8, 8, 80, 112}), 0.06);
}

TEST_P(Disparity, SurfacesPeakAtTheirMiddleForEachBaseline) {
  const Photographs scene(wall(5.4), kSquare);
  const std::vector<Baseline> all = baselines(scene.cameras);
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(all[0].vector, (Offset{0, 1}));
  EXPECT_EQ(all[0].pairs.size(), 2U);
  Bands surfaces({12 * 5, 16 * 5}, 4);
  measure(scene.cameras, {kRange.range, 2}, {.surfaces = surfaces.sinks()});
  for (int band = 0; band < 4; ++band) {
    const Image<float>& image = surfaces[band];
    EXPECT_THAT(image(32, 42), testing::AllOf(testing::Gt(0.7), testing::Le(1)));
    EXPECT_NEAR(image(32, 41), image(32, 43), 0.03);
    EXPECT_LT(image(30, 40), 0.2);
  }
}

TEST_P(Disparity, StripsThreadsAndDevicesChangeNothing) {
  const Size size{203, 117};
  const Photographs scene(box_on_wall(), kStereo, 0.1F, size);
  Bands whole(size, 1);
  Bands strips(size, 1);
  const DisparityResult expected = measure(scene.cameras);
  EXPECT_THAT(DisparityPlan(kRange, execution(1)).run(scene.cameras).disparity,
              testing::Pointwise(testing::NanSensitiveFloatEq(), expected.disparity));
  // With this little memory the pixels would be matched in blocks, so the tiles start from the map above.
  const ImageView initial(expected.disparity.data(), expected.tiles);
  const DisparityResult roomy = measure(scene.cameras, kRange, {.initial = &initial, .fused = whole.sinks()});
  const DisparityResult cramped = DisparityPlan(kRange, execution(1, 1'480'000))
                                      .run(scene.cameras, {.initial = &initial, .fused = strips.sinks()});
  EXPECT_THAT(cramped.disparity, testing::Pointwise(testing::NanSensitiveFloatEq(), roomy.disparity));
  EXPECT_THAT(strips[0].pixels, testing::Pointwise(testing::NanSensitiveFloatEq(), whole[0].pixels));
  const DisparityResult cpu = DisparityPlan(kRange, {{Device::Kind::cpu}}).run(scene.cameras);
  EXPECT_THAT(cpu.disparity, testing::Pointwise(testing::NanSensitiveFloatNear(0.002F), expected.disparity));
}

TEST_P(Disparity, ImagesOfAnySizeGetACellForEachEightPixels) {
  for (const Size size : {Size{1, 1}, Size{5, 90}, Size{33, 41}}) {
    const DisparityResult result = measure(Photographs(wall(1), kStereo, 0, size).cameras);
    EXPECT_EQ(result.tiles, (Size{(size.rows + 7) / 8, (size.cols + 7) / 8}));
    if (size.area() > 1) {
      EXPECT_NEAR(result.summary.median, 1, 0.02);
    }
  }
}

TEST_P(Disparity, CancellingThrowsAndThePlanStillWorks) {
  const Photographs scene(wall(3), kStereo);
  DisparityPlan plan(kRange, execution());
  EXPECT_THROW(
      static_cast<void>(plan.run(scene.cameras, {.progress = [](double /*done*/) { return false; }})),
      Cancelled);
  EXPECT_NEAR(plan.run(scene.cameras).depth(600, 0.1)[100], 20, 0.05);
}

TEST(DisparityOnTheCpu, CancellingDoesNotWaitForAStripToEnd) {
  Photographs scene(wall(3), kStereo);
  const SlowSource slow(*scene.cameras[0].shot.bands[0]);
  scene.cameras[0].shot.bands = {&slow};
  std::vector<double> shares;
  const Progress cancel = [&](double done) {
    shares.push_back(done);
    return false;
  };
  DisparityPlan plan(kRange, {.device = {Device::Kind::cpu}});
  EXPECT_THROW(static_cast<void>(plan.run(scene.cameras, {.progress = cancel})), Cancelled);
  EXPECT_EQ(shares, std::vector{0.0});
}

TEST_P(Disparity, RigsThatCannotBeAreRefused) {
  const Photographs scene(wall(3), kStereo);
  const Photographs small(wall(3), kStereo, 0, {20, 30});
  const auto refusal = [](const std::vector<Camera>& cameras, const DisparityOptions& options,
                          const char* words) {
    EXPECT_THAT([&] { measure(cameras, options); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
  };
  refusal({scene.cameras[0]}, kRange, "2 to 16");
  refusal(std::vector(17, scene.cameras[0]), kRange, "2 to 16");
  refusal({scene.cameras[0], scene.cameras[0]}, kRange, "same offset");
  refusal({scene.cameras[0], small.cameras[1]}, kRange, "image 2 is 20x30");
  refusal(scene.cameras, {.step = 4}, "step: must be 8");
  refusal(scene.cameras, {.calibration = StereoCalibration{}}, "focal length");
  refusal(scene.cameras, {DisparityRange{4, 4}}, "empty");
}

}  // namespace
}  // namespace subpix::test
