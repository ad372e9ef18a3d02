// With no option set, hard scenes come out right, and the summary says what that took.
#include <random>

#include "core/rect.h"
#include "engine/offsets/motion.h"

namespace subpix::test {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::Not;

constexpr Size kSize{320, 352};

class OffsetsDefaults : public OffsetsTest {
 protected:
  template <class T>
  static OffsetsResult run(const Pair<T>& pair, const OffsetsOptions& options = {},
                           const OffsetsExtras& extras = {}) {
    return OffsetsPlan(pair.reference.size, options, execution())
        .run(pair.reference.view(), pair.secondary.view(), extras);
  }

  /// Nearly every window is measured, and none is off by over four times `rms`, or half a pixel.
  template <class T>
  static OffsetsSummary expect_right(const Pair<T>& pair, const Motion& motion, double rms,
                                     const OffsetsOptions& options = {}) {
    const auto [field, summary] = run(pair, options);
    const Errors found = errors(field, motion);
    EXPECT_GT(found.measured, 0.95);
    EXPECT_LT(found.rms, rms);
    EXPECT_LT(found.largest, std::max(4 * rms, 0.5));
    return summary;
  }
};
SUBPIX_TEST_ON(devices, OffsetsDefaults);

/// Calls change(pixel, row, col) on both images.
template <class Change>
Pair<float> changed(Pair<float> pair, Change change) {
  for (Image<float>* image : {&pair.reference, &pair.secondary}) image->edit(image->all(), change);
  return pair;
}

Image<float> noise(unsigned seed) {
  std::mt19937 random(seed);
  Image<float> image(kSize);
  std::ranges::generate(image.pixels, [&] { return std::normal_distribution<float>()(random); });
  return image;
}

Pair<float> ground(Offset shift = kShift) {
  return Pair<float>(texture(kSize, 0.999, shift));
}

/// Gaussian spots at random places, on black.
Image<float> spots(unsigned seed, int count, double sigma, Offset shift) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> unit;
  Image<float> image(kSize);
  for (int k = 0; k < count; ++k) {
    const Point at{unit(random) * kSize.rows + shift.down, unit(random) * kSize.cols + shift.across};
    const double peak = 50 + 150 * unit(random);
    const Rect near = grown({std::lround(at.row), std::lround(at.col), 1, 1}, 7, 7);
    image.edit(overlap(near, image.all()), [&](float& pixel, Index row, Index col) {
      const double distance =
          std::hypot(static_cast<double>(row) - at.row, static_cast<double>(col) - at.col) / sigma;
      pixel += static_cast<float>(std::floor(peak * std::exp(-distance * distance / 2)));
    });
  }
  return image;
}

TEST_P(OffsetsDefaults, ACleanPairTakesTheCheapPathRightUpToItsEdges) {
  const OffsetsSummary summary = expect_right(Pair<Complex64>(speckle(kSize)), steady(kShift), 0.006);
  EXPECT_EQ(summary.coherent, summary.count(Status::measured));
  EXPECT_EQ(summary.grown, 0);
  EXPECT_FALSE(summary.choices.coarse_to_fine);
  for (const Offset slow : {Offset{}, Offset{0.3, -0.9}}) {
    EXPECT_FALSE(expect_right(ground(slow), steady(slow), 0.005).choices.static_layer);
  }
}

TEST_P(OffsetsDefaults, ScatteredAndSlantedGapsCostNoWindow) {
  std::mt19937 random(1);
  expect_right(
      changed(ground(), [&](float& pixel, Index, Index) { pixel = random() % 5 == 0 ? NAN : pixel; }),
      steady(kShift), 0.009);
  expect_right(changed(ground(), [](float& pixel, Index row,
                                    Index col) { pixel = (row + col / 7) % 33 < 5 ? NAN : pixel; }),
               steady(kShift), 0.006);
  Pair<Complex64> radar(speckle(kSize));
  for (Complex64& z : radar.reference.pixels) z = random() % 200 == 0 ? NAN : z;
  EXPECT_GT(expect_right(radar, steady(kShift), 0.007).coherent, 0);
}

TEST_P(OffsetsDefaults, WhatIsMaskedDoesNotDrawItsNeighbours) {
  constexpr Rect kLake{100, 110, 120, 130};
  const auto in_lake = [&](Point p) {
    return contains(kLake, {std::lround(p.row), std::lround(p.col), 1, 1});
  };
  const Pair<float> pair = moving<float>(texture(kSize, 0.999), [&](Point p) {
    return in_lake(p) ? Offset{4.5, -1} : kShift;
  });
  Image<std::uint8_t> mask(kSize, 1);
  mask.fill(kLake, 0);
  const ImageView view = mask.view();
  const Errors found = errors(run(pair, {}, {.mask = &view}).field, steady(kShift), std::not_fn(in_lake));
  EXPECT_EQ(found.measured, 1);
  EXPECT_LT(found.largest, 0.03);
}

TEST_P(OffsetsDefaults, TheStrongerSideOfAStepDoesNotLendItsOffsetToTheOther) {
  // The centres of one column of windows lie 10 px inside the faint side.
  constexpr double kStep = 170;
  constexpr Offset kOther{4.5, -1};
  const Motion motion = [&](Point p) { return p.col < kStep ? kShift : kOther; };
  Pair<float> pair = moving<float>(texture(kSize, 0.999), motion);
  const auto fade = [](Image<float>& image, double edge) {
    const float level =
        std::reduce(image.pixels.begin(), image.pixels.end()) / static_cast<float>(kSize.area());
    image.edit(image.all(), [&](float& pixel, Index, Index col) {
      pixel = (pixel - level) * (static_cast<double>(col) < edge ? 0.25F : 1);
    });
  };
  fade(pair.reference, kStep);
  fade(pair.secondary, kStep + kOther.across);
  OffsetsOptions options;
  options.prefilters = {};
  const Errors found = errors(run(pair, options).field, motion);
  EXPECT_GT(found.measured, 0.85);
  EXPECT_LT(found.largest, 1);
  options.passes = 1;
  EXPECT_GT(errors(run(pair, options).field, motion).largest, 1);
}

TEST_P(OffsetsDefaults, APatchTooSmallToMeasureDoesNotGetTheOffsetOfTheGroundAround) {
  const Motion motion = [](Point p) {
    return std::hypot(p.row - 159.5, p.col - 159.5) < 20 ? Offset{9, 8} : kShift;
  };
  const Errors found = errors(run(moving<float>(texture(kSize, 0.999), motion)).field, motion);
  EXPECT_GT(found.measured, 0.9);
  EXPECT_LT(found.largest, 0.5);
}

TEST_P(OffsetsDefaults, AThinPoleDoesNotGetTheOffsetOfTheGroundBehind) {
  // The centres of one column of windows lie on the pole.
  const Motion motion = [](Point p) { return std::abs(p.col - 159.5) < 4 ? Offset{0, -15} : kShift; };
  const Errors found = errors(run(moving<float>(texture(kSize), motion)).field, motion);
  EXPECT_GT(found.measured, 0.8);
  EXPECT_LT(found.largest, 1);
}

TEST_P(OffsetsDefaults, AWindowThatNoNeighbourSupportsIsKeptIfItsCentreProvesIt) {
  // A patch is all that the images share, and only one window is centred on it.
  Pair<float> pair{noise(1), noise(2)};
  pair.secondary.edit({163, 157, 24, 24}, [&](float& pixel, Index row, Index col) {
    pixel = 0.5F * pixel + pair.reference(row - 3, col + 3);
  });
  OffsetsOptions options;
  options.search = {12, 12};
  options.prefilters = {};
  const Field field = run(pair, options).field;
  EXPECT_EQ(field.at(4, 4).status, Status::measured);
  EXPECT_LT(errors(field, steady({3, -3})).largest, 0.5);
}

TEST_P(OffsetsDefaults, ASensorsPatternIsPassedOverUnlessTheGroundIsAtRestToo) {
  const Image<float> pattern = noise(2);
  const auto sensor = [&](float& pixel, Index row, Index col) { pixel += 1.2F * pattern(row, col); };
  const OffsetsSummary summary = expect_right(changed(ground(), sensor), steady(kShift), 0.08);
  EXPECT_TRUE(summary.choices.static_layer);
  EXPECT_THAT(summary.choices.prefilters, Contains(Prefilter::smooth));
  expect_right(changed(ground({}), sensor), steady({}), 0.01);

  constexpr Offset kFar{-52.4, 47.7};
  const Errors far = errors(run(changed(ground(kFar), sensor)).field, steady(kFar));
  EXPECT_GT(far.measured, 0.6);
  EXPECT_LT(far.largest, 0.5);
}

TEST_P(OffsetsDefaults, AWeakPatternDoesNotHoldBackSlowMotion) {
  const Image<float> pattern = noise(2);
  const auto sensor = [&](float& pixel, Index row, Index col) { pixel += 0.3F * pattern(row, col); };
  for (const Offset slow : {Offset{0.9, -0.4}, {1.6, 0.7}})
    expect_right(changed(ground(slow), sensor), steady(slow), 0.06);
}

TEST_P(OffsetsDefaults, TheBlocksOfAnEnlargedImageDoNotLockTheMatch) {
  const Pair<float> small = ground({1.3, -0.6});
  Pair<float> large = small;
  large.reference.edit(large.reference.all(), [&](float& pixel, Index row, Index col) {
    pixel = small.reference(row / 4, col / 4);
  });
  large.secondary.edit(large.secondary.all(), [&](float& pixel, Index row, Index col) {
    pixel = small.secondary(row / 4, col / 4);
  });
  expect_right(large, steady({5.2, -2.4}), 0.2);
}

TEST_P(OffsetsDefaults, TheBlendedRimOfFillDoesNotCaptureTheMatch) {
  const auto footprint = [](float& pixel, Index row, Index col) {
    const float inside = static_cast<float>(col) - 0.3F * static_cast<float>(row) - 50;
    pixel = (pixel + 40) * std::clamp(inside, 0.0F, 1.0F);
  };
  const Errors found = errors(run(changed(ground(), footprint)).field, steady(kShift));
  EXPECT_GT(found.measured, 0.6);
  EXPECT_LT(found.largest, 0.1);
}

TEST_P(OffsetsDefaults, HotPixelsBandingAndMosaicsEachGetTheirFilter) {
  const Image<float> pattern = noise(3);
  const auto expect_filter = [](Prefilter filter, double rms, auto change) {
    EXPECT_THAT(expect_right(changed(ground(), change), steady(kShift), rms).choices.prefilters,
                Contains(filter));
  };
  expect_filter(Prefilter::despike, 0.01,
                [&](float& pixel, Index row, Index col) { pixel += pattern(row, col) > 2.8F ? 90 : 0; });
  expect_filter(Prefilter::destripe, 0.02,
                [&](float& pixel, Index row, Index col) { pixel += pattern(row, 0) + pattern(0, col); });
  expect_filter(Prefilter::smooth, 0.02, [](float& pixel, Index row, Index col) {
    pixel = (10 + pixel) * static_cast<float>(2 + row % 2 + 2 * (col % 2));
  });
}

TEST_P(OffsetsDefaults, ReliefIsMatchedOnASlope) {
  for (const float steepness : {0.5F, 8.0F, 100.0F}) {
    const auto slope = [&](float& height, Index row, Index col) {
      height += 2000 + steepness * static_cast<float>(row + col);
    };
    const OffsetsChoices chosen = expect_right(changed(ground(), slope), steady(kShift), 0.01).choices;
    EXPECT_THAT(chosen.prefilters, Not(IsEmpty()));
    EXPECT_FALSE(chosen.static_layer);
  }
}

TEST_P(OffsetsDefaults, ReversedContrastIsMatchedWhereverItIs) {
  Pair<float> pair = ground();
  pair.secondary.edit({0, 176, 320, 176}, [](float& pixel, Index, Index) { pixel = -pixel; });
  const auto [field, summary] = run(pair);
  const auto clear_of_seam = [](Point p) { return std::abs(p.col - 176) > 30; };
  EXPECT_EQ(errors(field, steady(kShift), clear_of_seam).measured, 1);
  EXPECT_LT(errors(field, steady(kShift)).largest, 1);
  EXPECT_GT(field.at(3, 1).peak, 0.9);
  EXPECT_LT(field.at(3, 8).peak, -0.9);
  EXPECT_GT(summary.reversed, 30);
  OffsetsOptions same;
  same.reversed_contrast = false;
  EXPECT_EQ(run(pair, same).summary.reversed, 0);
}

TEST_P(OffsetsDefaults, ABlackBackgroundIsDataAndABlackBorderIsFill) {
  const Pair<float> particles(spots(4, 700, 0.9, {}), spots(4, 700, 0.9, kShift));
  EXPECT_EQ(expect_right(particles, steady(kShift), 0.02).choices.constant_data, std::pair(0.0, 0.0));
  const auto collar = [](float& pixel, Index row, Index col) { pixel = col < 12 + row / 40 ? 255 : pixel; };
  expect_right(changed(particles, collar), steady(kShift), 0.02);
  const auto threshold = [](float& pixel, Index, Index) { pixel = pixel > -1.3F ? 255 : 0; };
  EXPECT_EQ(expect_right(changed(ground(), threshold), steady(kShift), 0.06).choices.constant_data,
            std::pair(255.0, 255.0));

  const auto [field, summary] = run(changed(
      ground(), [](float& pixel, Index row, Index col) { pixel = col < 110 - row / 5 ? 0 : 12 + pixel; }));
  EXPECT_FALSE(summary.choices.constant_data);
  EXPECT_LT(errors(field, steady(kShift)).largest, 0.05);
  EXPECT_EQ(errors(field, steady(kShift), [](Point p) { return p.col > 120; }).measured, 1);
}

TEST_P(OffsetsDefaults, StrainAndLargeMotionAreFound) {
  const Motion scale = [](Point p) { return Offset{0.1 * (p.row - 160), 0.1 * (p.col - 176)}; };
  EXPECT_GT(expect_right(moving<float>(texture(kSize, 0.999), scale), scale, 0.005).deformed, 80);

  constexpr Offset kFar{74.3, -63.4};
  const auto [field, summary] = run(ground(kFar));
  EXPECT_TRUE(summary.choices.coarse_to_fine);
  EXPECT_EQ(errors(field, steady(kFar), [](Point p) { return p.row < 230 && p.col > 80; }).measured, 1);
  EXPECT_LT(errors(field, steady(kFar)).largest, 0.05);
}

TEST_P(OffsetsDefaults, ErrorBarsAllowForCurvedMotion) {
  const Motion waves = [](Point p) {
    return Offset{2.2 + std::cos(p.row / 45), -3.1 + std::sin(p.col / 40)};
  };
  EXPECT_NEAR(errors(run(moving<float>(texture({500, 500}, 0.999), waves)).field, waves).honesty, 1, 0.4);
}

TEST_P(OffsetsDefaults, WavesAreNotSmoothedAsIfTheyWereNoise) {
  // The waves repeat about as the survey's patches do, so all of those have one offset.
  const Motion waves = [](Point p) { return Offset{2 * std::sin(p.col / 19), 2 * std::cos(p.row / 17)}; };
  Pair<float> pair = moving<float>(texture(kSize, 0.999), waves);
  OffsetsOptions options;
  options.window = {32, 32};
  options.step = {16, 16};
  EXPECT_THAT(expect_right(pair, waves, 0.03, options).choices.prefilters, Not(Contains(Prefilter::smooth)));

  unsigned seed = 0;
  for (Image<float>* image : {&pair.reference, &pair.secondary}) {
    image->edit(image->all(), [grain = noise(++seed)](float& pixel, Index row, Index col) {
      pixel += 0.5F * grain(row, col);
    });
  }
  EXPECT_THAT(run(pair, options).summary.choices.prefilters, Contains(Prefilter::smooth));
}

TEST_P(OffsetsDefaults, GrowthFollowsMotionOutOfTheSearchButNotOutOfOneThatWasSet) {
  // At the right the shear is too strong for any rigid window.
  const Motion motion = [](Point p) { return Offset{2.6e-4 * p.col * p.col, 1.3}; };
  const Pair<float> pair = moving<float>(texture(kSize, 0.999), motion);
  const auto [field, summary] = run(pair);
  EXPECT_GT(summary.grown, 0);
  EXPECT_EQ(errors(field, motion, [](Point p) { return p.row < 270; }).measured, 1);
  EXPECT_LT(errors(field, motion).largest, 0.2);

  OffsetsOptions pinned;
  pinned.search = {12, 12};
  for (const Match& match : run(pair, pinned).field.matches) EXPECT_FALSE(match.down > 12);
}

TEST_P(OffsetsDefaults, AWindowGrowsWhereTheSignalIsWeakUnlessItWasSet) {
  const Pair<Complex64> pair(speckle({448, 448}, 0.24));
  OffsetsOptions options;
  options.method = Method::amplitude;
  options.search = {8, 8};
  const OffsetsSummary free = run(pair, options).summary;
  options.window = {64, 64};
  const OffsetsSummary pinned = run(pair, options).summary;
  EXPECT_EQ(pinned.by_window.size(), 1);
  EXPECT_GT(free.by_window.back(), 50);
  EXPECT_GT(free.count(Status::measured), 2 * pinned.count(Status::measured));
}

TEST_P(OffsetsDefaults, StarsMatchOnlyTheirOwnSky) {
  const auto sky = [&](unsigned seed, Offset shift, unsigned exposure) {
    Image<float> image = spots(seed, 110, 1.5, shift);
    image.edit(image.all(),
               [dark = noise(exposure)](float& pixel, Index row, Index col) { pixel += 2 * dark(row, col); });
    return image;
  };
  EXPECT_EQ(run(Pair(sky(1, {}, 1), sky(8, {}, 2))).summary.count(Status::measured), 0);
  const Errors found = errors(run(Pair(sky(1, {}, 3), sky(1, kShift, 4))).field, steady(kShift));
  EXPECT_GT(found.measured, 0.8);
  EXPECT_LT(found.largest, 1);
}

TEST_P(OffsetsDefaults, NoLaterStepDecidesBetweenTheRepeatsOfAPattern) {
  const auto tiles = [](const Motion& motion, float level, unsigned seed) {
    Image<float> image = noise(seed);
    image.edit(image.all(), [&](float& pixel, Index row, Index col) {
      const Point at{static_cast<double>(row), static_cast<double>(col)};
      pixel = level * pixel + static_cast<float>(std::sin(0.52 * (at.row + motion(at).down)) +
                                                 std::sin(0.52 * (at.col + motion(at).across)));
    });
    return image;
  };
  const Motion stretched = [](Point p) { return Offset{2.3 + 0.01 * p.row, 7.4 + 0.01 * p.col}; };
  for (const auto& [motion, level] : {std::pair{stretched, 0.1F}, {steady({2.3, 7.4}), 0.4F}}) {
    Pair pair(tiles(motion, level, 1), tiles(steady({}), level, 2));
    EXPECT_LT(errors(run(pair).field, motion).largest, 1) << level;
    // Nor does ground at rest beside it.
    const Pair<float> still = ground({});
    pair.reference.edit({0, 0, 320, 100},
                        [&](float& pixel, Index row, Index col) { pixel = still.reference(row, col); });
    pair.secondary.edit({0, 0, 320, 100},
                        [&](float& pixel, Index row, Index col) { pixel = still.secondary(row, col); });
    EXPECT_LT(errors(run(pair).field, motion, [](Point p) { return p.col > 170; }).largest, 1) << level;
  }
}

TEST_P(OffsetsDefaults, GroundAtRestBesideAMovingBlockIsNoStaticLayer) {
  const Motion motion = [](Point p) { return Offset{p.col < 200 ? 0 : 6.3, 0}; };
  const auto [field, summary] = run(moving<float>(texture({640, 640}, 0.999), motion));
  EXPECT_FALSE(summary.choices.static_layer);
  EXPECT_EQ(errors(field, motion, [](Point p) { return std::abs(p.col - 200) > 32; }).measured, 1);
}

TEST_P(OffsetsDefaults, DependNeitherOnBlocksNorOnTheDevice) {
  const Motion motion = [](Point p) { return Offset{0.05 * (p.col - 170), p.row > 200 ? 27.4 : 1.3}; };
  Pair<float> pair = moving<float>(texture(kSize, 0.99), motion);
  pair.reference.fill({60, 60, 30, 70}, NAN);
  pair.secondary.edit({100, 200, 90, 120},
                      [other = noise(6)](float& pixel, Index row, Index col) { pixel = other(row, col); });
  const auto on = [&](const Execution& where) {
    return OffsetsPlan(kSize, {}, where).run(pair.reference.view(), pair.secondary.view()).field;
  };
  const Field expected = on({{Device::Kind::cpu}});
  EXPECT_GT(share(expected, Status::measured), 0.6);
  expect_same(on(execution(1, 16 << 20)), expected, 2e-3);
}

TEST_P(OffsetsDefaults, BandsOfALargeGridJoinWithoutASeam) {
  // Over 2^17 windows, with a hole across the row where two bands meet.
  Pair<float> pair(texture({760, 760}, 0.999));
  pair.reference.fill({360, 100, 40, 30}, NAN);
  OffsetsOptions options;
  options.window = {16, 16};
  options.search = {5, 5};
  options.step = {2, 2};
  const Field field = run(pair, options).field;
  ASSERT_GT(field.grid.count.area(), 1 << 17);
  EXPECT_GT(errors(field, steady(kShift), [](Point p) { return std::abs(p.row - 380) < 40 && p.col > 140; })
                .measured,
            0.999);
  EXPECT_LT(errors(field, steady(kShift)).largest, 0.5);
}

}  // namespace
}  // namespace subpix::test
