// Weak signal, unknown range, shear and several windows.
#include <deque>

#include "engine/offsets/motion.h"
#include "field/collector.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

using OffsetsHardMotion = OffsetsTest;
SUBPIX_TEST_ON(devices, OffsetsHardMotion);

TEST_P(OffsetsHardMotion, ASecondSearchFindsPeaksBetweenWholeLags) {
  const Pair<Complex64> pair(speckle({400, 400}, 0.5, {3.5, -2.5}));
  // On the second grid, windows share cells.
  for (OffsetsOptions options : {grid_of(32, 12, 32), grid_of(32, 12, 16)}) {
    const Errors found = errors(measure(pair, options), steady({3.5, -2.5}));
    EXPECT_GT(found.measured, 0.96);
    EXPECT_LT(found.largest, 0.25);
    EXPECT_NEAR(found.honesty, 1, 0.2);
    options.second_search = false;
    EXPECT_LT(share(measure(pair, options), Status::measured), 0.8);
  }
}

TEST_P(OffsetsHardMotion, AChancePeakThatBarelyPassesDoesNotHideTheMatch) {
  OffsetsOptions options = grid_of(32, 20, 32);
  // The threshold is so low that chance often passes.
  options.thresholds.min_significance = 4.5;
  options.thresholds.min_margin = 0;
  const Field field = measure(Pair<Complex64>(speckle({900, 900}, 0.5, {3.5, -2.5})), options);
  EXPECT_LE(std::ranges::count_if(field.matches, [](const Match& m) { return miss(m, {3.5, -2.5}) > 1; }), 2);
}

TEST_P(OffsetsHardMotion, AnAutomaticSearchFollowsSpeckleAcrossAFault) {
  const Motion motion = [](Point p) { return Offset{101.3 + (p.col > 330 ? 40 : 0), -70.4 + 0.01 * p.row}; };
  OffsetsOptions options = grid_of(32, 2, 32);
  options.auto_search = true;
  const Field field = measure(moving<Complex64>(speckle({660, 660}, 0.7), motion), options);
  EXPECT_EQ(field.grid.start, Pixel{});
  const Errors found =
      errors(field, motion, [](Point p) { return p.row < 500 && p.col > 90 && std::abs(p.col - 330) > 16; });
  EXPECT_GT(found.measured, 0.99);
  EXPECT_LT(found.largest, 0.15);
  EXPECT_EQ(errors(field, motion, [](Point p) { return p.row > 560 || p.col < 70; }).measured, 0);
}

TEST_P(OffsetsHardMotion, AnAutomaticSearchFindsAStreamTooNarrowForItsCoarseWindows) {
  const Motion motion = [](Point p) { return Offset{std::abs(p.col - 335.5) < 17 ? 17.2 : 0.3, 0.2}; };
  OffsetsOptions options = grid_of(32, 2, 32);
  options.auto_search = true;
  const Errors found = errors(measure(moving<Complex64>(speckle({660, 660}), motion), options), motion,
                              [](Point p) { return p.row < 600; });
  EXPECT_EQ(found.measured, 1);
  EXPECT_LT(found.largest, 0.15);
}

TEST_P(OffsetsHardMotion, AnAutomaticSearchStartsFromThePriorAndSuitsAnySize) {
  for (const Size size : {Size{40, 56}, Size{90, 700}, Size{330, 200}}) {
    const Scene scene(texture({size.rows, size.cols + 300}, 0.98, {2.3, 297.4}));
    Image<float> reference(size);
    scene.reference().read(reference.all(), reference.pixels.data(), size.cols * 4);
    OffsetsOptions options = grid_of(24, 6, 8);
    options.auto_search = true;
    options.prior = {0, 290};
    options.origin_shift = {0, 3};
    const Errors found = errors(measure(reference.view(), scene.secondary(), options), steady({2.3, 294.4}));
    EXPECT_GT(found.measured, 0.6) << size.rows;
    EXPECT_LT(found.largest, 0.2) << size.rows;
  }
}

TEST_P(OffsetsHardMotion, EachWindowTakesItsOwnReach) {
  const Pair<Complex64> pair(speckle({300, 400}, 0.9, {1.3, 12.4}));
  const OffsetsOf reaches([](Point p) {
    if (p.col < 100) return Offset{};
    if (p.col < 200) return Offset{3, 8};
    return p.col < 300 ? Offset{2, 13} : Offset{NAN, NAN};
  });
  each_window(measure(pair, grid_of(32, 16, 16), {.search = &reaches}),
              [](const Match& match, const Rect& window) {
                const double centre = static_cast<double>(window.col) + 15.5;
                EXPECT_EQ(match.status == Status::masked, centre < 100);
                EXPECT_EQ(miss(match, {1.3, 12.4}) < 0.1, centre >= 200);
              });
  const OffsetsOf negative([](Point /*p*/) { return Offset{4, -1}; });
  EXPECT_THAT([&] { return measure(pair, plain(), {.search = &negative}); },
              ThrowsMessage<OptionError>(HasSubstr("4x-1")));
}

/// A turn of 2 degrees, a stretch and a shear.
Offset twist(Point p) {
  return {0.01 * (p.row - 200) - 0.035 * (p.col - 200), 0.045 * (p.row - 200) - 0.02 * (p.col - 200)};
}

TEST_P(OffsetsHardMotion, PassesMatchDeformedWindowsAsIfRigid) {
  const auto check = [&](const auto& pair, OffsetsOptions options, double rigid) {
    EXPECT_FALSE(errors(measure(pair, options), twist).rms < 3 * rigid);
    options.passes = 3;
    const Errors found = errors(measure(pair, options), twist);
    EXPECT_EQ(found.measured, 1);
    EXPECT_LT(found.rms, 1.25 * rigid);
    EXPECT_NEAR(found.honesty, 1, 0.3);
  };
  const Pair<Complex64> radar = moving<Complex64>(speckle(), twist);
  check(radar, grid_of(64, 16, 32), 0.0053);
  check(radar, grid_of({47, 70}, {16, 16}, {13, 40}), 0.006);
  check(moving<float>(texture(), twist), grid_of(64, 16, 32), 0.008);
  OffsetsOptions coherent = grid_of(64, 16, 32);
  coherent.method = Method::coherent;
  check(radar, coherent, 0.0046);
}

TEST_P(OffsetsHardMotion, ErrorBarsStayInProportionWhereShearIsNotUndone) {
  const Motion motion = [](Point p) { return Offset{0.02 * (p.col - 200), 1.3}; };
  const Errors found = errors(measure(moving<Complex64>(speckle(), motion), grid_of(64, 8, 24)), motion);
  EXPECT_EQ(found.measured, 1);
  EXPECT_GT(found.honesty, 0.8);
  EXPECT_LT(found.honesty, 2);
}

TEST_P(OffsetsHardMotion, PassesKeepAStepSharpAndHolesSmall) {
  const Motion motion = [](Point p) { return Offset{0.03 * (p.col - 200) + (p.col > 208 ? 4 : 0), 1.3}; };
  Pair<Complex64> pair = moving<Complex64>(speckle(), motion);
  pair.reference.fill({90, 70, 30, 30}, 0);
  pair.secondary.fill({280, 300, 30, 30}, 0);
  OffsetsOptions options = grid_of(48, 16, 12);
  const Field first = measure(pair, options);
  options.passes = 3;
  const Field last = measure(pair, options);
  for (Index k = 0; k < first.grid.count.area(); ++k) {
    // A window whose centre lies on the step has no one offset.
    if (std::abs(first.grid.centre(0, k % first.grid.count.cols).col - 208) < 1) continue;
    EXPECT_TRUE(first.matches[k].status != Status::measured || last.matches[k].status == Status::measured);
  }
  EXPECT_GT(share(last, Status::measured), 0.9);
  // The nearest windows that do not cross the step, and those that do.
  const auto from_step = [](double low, double high) {
    return [=](Point p) { return std::abs(p.col - 208) > low && std::abs(p.col - 208) < high; };
  };
  EXPECT_LT(errors(last, motion, from_step(24, 48)).rms, 0.012);
  EXPECT_LT(errors(last, motion, from_step(6, 24)).largest, 0.4);
}

/// A pair that is coherent on the left, and on the right too weak for small windows.
Pair<Complex64> fading() {
  Pair<Complex64> pair(speckle({300, 400}));
  const Pair<Complex64> weak(speckle({300, 400}, 0.45));
  pair.secondary.edit({0, 200, 300, 200},
                      [&](Complex64& z, Index row, Index col) { z = weak.secondary(row, col); });
  return pair;
}

TEST_P(OffsetsHardMotion, SeveralWindowsShareCentresAndTheSmallestThatSucceedsWins) {
  const Pair<Complex64> pair = fading();
  OffsetsOptions options = grid_of(16, 6, 20);
  options.larger_windows = {{32, 48}, {96, 96}};
  OffsetsPlan plan(pair.reference.size, options, execution());
  std::deque<Field> fields;
  std::deque<FieldCollector> collectors;
  std::vector<FieldSink*> sinks;
  for (const Grid& grid : plan.grids())
    sinks.push_back(&collectors.emplace_back(fields.emplace_back(Field{grid, {}})));
  const OffsetsResult all = plan.run(pair.reference.view(), pair.secondary.view(), {.unmerged = sinks});
  expect_same(plan.run(pair.reference.view(), pair.secondary.view()).field, all.field, 1e-4);

  std::vector<Index> counts(3);
  for (std::size_t k = 0; k < all.field.matches.size(); ++k) {
    std::size_t size = 0;
    while (size < 3 && fields[size].matches[k].status != Status::measured) ++size;
    const Match& match = all.field.matches[k];
    ASSERT_EQ(match.status == Status::measured, size < 3);
    if (size == 3) continue;
    EXPECT_EQ(match.window, size);
    EXPECT_EQ(match.down, fields[size].matches[k].down);
    ++counts[size];
  }
  EXPECT_EQ(all.summary.by_window, counts);
  EXPECT_THAT(counts, testing::Each(testing::Gt(0)));

  // The largest is what a run of its own gives at those centres, and works where it overhangs the image.
  EXPECT_EQ(fields[2].grid.centre(0, 0), all.field.grid.centre(0, 0));
  EXPECT_LT(miss(fields[2].at(1, 5), kShift), 0.02);
  OffsetsOptions alone = grid_of(96, 6, 20);
  alone.start = fields[2].grid.corner(2, 2);
  const Field own = measure(pair, alone);
  for (Index k = 0; k < own.grid.count.area(); ++k) {
    const Match& shared = fields[2].at(2 + k / own.grid.count.cols, 2 + k % own.grid.count.cols);
    EXPECT_LT(miss(shared, {own.matches[k].down, own.matches[k].across}), 1e-4);
  }
}

TEST_P(OffsetsHardMotion, AllModesTogetherDependNeitherOnBlocksNorOnTheDevice) {
  const Pair<Complex64> pair = moving<Complex64>(speckle({400, 520}, 0.6), twist);
  OffsetsOptions options = grid_of(24, 6, 24);
  options.larger_windows = {{48, 48}};
  options.auto_search = options.fill = true;
  options.passes = 0;
  options.method = Method::coherent;
  options.outlier_threshold = 3;
  std::vector<double> seen;
  const auto run = [&](const Execution& where) {
    seen.clear();
    const Progress note = [&](double done) {
      seen.push_back(done);
      return true;
    };
    return OffsetsPlan(pair.reference.size, options, where)
        .run(pair.reference.view(), pair.secondary.view(), {.progress = note})
        .field;
  };
  const Field expected = run({{Device::Kind::cpu}});
  EXPECT_GT(errors(expected, twist).measured, 0.8);
  expect_same(run(execution(2, 12 << 20)), expected, 2e-3);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_EQ(seen.back(), 1);
}

TEST(OffsetsHardArguments, WhatCannotGoTogetherIsRefusedWithTheReason) {
  const Image<float> real({200, 200});
  const Image<Complex64> complex({200, 200});
  const auto refused = [&](const char* reason, const ImageView& secondary, auto change) {
    OffsetsOptions options;
    change(options);
    EXPECT_THAT([&] { return OffsetsPlan(real.size, options).run(real.view(), secondary); },
                ThrowsMessage<OptionError>(HasSubstr(reason)));
  };
  using enum Prefilter;
  refused("the reference is real", complex.view(), [](auto& o) { o.method = Method::coherent; });
  refused("the secondary is complex", complex.view(), [](auto& o) { o.prefilters = {wallis}; });
  refused("twice", real.view(), [](auto& o) { o.prefilters = {wallis, destripe, wallis}; });
  refused("must come first", real.view(), [](auto& o) { o.prefilters = {highpass, Prefilter::log}; });
  refused("must come last", real.view(), [](auto& o) { o.prefilters = {gradient, highpass}; });
  refused("odd number", real.view(), [](auto& o) { o.prefilter_width = 4; });
  refused("from 1 to 10", real.view(), [](auto& o) { o.passes = -1; });
  refused("must rise", real.view(), [](auto& o) { o.larger_windows = {{128, 32}}; });
  refused("cannot share a centre", real.view(), [](auto& o) { o.larger_windows = {{96, 97}}; });
}

}  // namespace
}  // namespace subpix::test
