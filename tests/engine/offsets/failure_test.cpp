// A window is right, or it says why it is not.
#include <random>

#include "core/rect.h"
#include "engine/offsets/fixture.h"

namespace subpix::test {
namespace {

using OffsetsFailure = OffsetsTest;
SUBPIX_TEST_ON(devices, OffsetsFailure);

void expect_right_or_flagged(const Field& field, Offset truth, double tolerance) {
  each_window(field, [&](const Match& match, const Rect& /*window*/) {
    if (match.status == Status::measured) {
      EXPECT_LT(miss(match, truth), tolerance);
    } else {
      EXPECT_TRUE(std::isnan(match.down) && std::isnan(match.across) && std::isnan(match.var_down));
    }
  });
}

TEST_P(OffsetsFailure, WindowsWorkBesideHolesAndTheRestIsUnchanged) {
  Pair<Complex64> pair(speckle({600, 600}));
  const Field clean = measure(pair);
  const Rect holes[] = {{60, 60, 90, 90}, {400, 100, 90, 90}, {300, 450, 1, 1}};
  for (Image<Complex64>* image : {&pair.reference, &pair.secondary}) {
    image->fill(holes[0], 0);
    image->fill(holes[1], {1, 1});
    image->fill(holes[2], NAN);
  }
  const Match* before = clean.matches.data();
  each_window(measure(pair), [&](const Match& match, const Rect& window) {
    const auto near = [&](Index reach) {
      return std::ranges::any_of(
          holes, [&](const Rect& hole) { return !overlap(hole, grown(window, reach, reach)).empty(); });
    };
    Index missing = 0;
    for (const Rect& hole : holes)
      missing += overlap(hole, window).empty() ? 0 : overlap(hole, window).area();
    if (missing > window.area() * 7 / 10) {
      EXPECT_EQ(match.status, Status::no_data);
    } else if (missing < window.area() / 2) {
      EXPECT_LT(miss(match, kShift), 0.03);
    }
    if (!near(20)) {
      EXPECT_LT(miss(match, {before->down, before->across}), 0.002);
    }
    ++before;
  });
}

TEST_P(OffsetsFailure, AGapJustBeyondAWindowBarelyChangesIt) {
  // The filter for a window's last samples reaches five pixels beyond it.
  const Pair<Complex64> clean(speckle({160, 160}));
  const OffsetsOptions options = grid_of(64, 20, 64);
  const Field expected = measure(clean, options);
  for (const Index gap : {3, 5}) {
    for (const Pixel missing : {Pixel{84 + gap, 40}, {60, 84 + gap}, {84 + gap, 84 + gap}}) {
      Pair<Complex64> pair = clean;
      pair.reference(missing.row, missing.col) = NAN;
      const Field field = measure(pair, options);
      expect_same(field, expected, 2e-4);
    }
  }
}

TEST_P(OffsetsFailure, AHugeSampleJustOutOfReachLeavesAWindowAsItWas) {
  const Pair<Complex64> clean(speckle({160, 160}));
  const OffsetsOptions options = grid_of(64, 20, 64);
  for (const Pixel spike : {Pixel{89, 40}, {60, 89}}) {
    Pair<Complex64> pair = clean;
    pair.reference(spike.row, spike.col) = 1e9F;
    expect_same(measure(pair, options), measure(clean, options), 2e-4);
  }
}

TEST_P(OffsetsFailure, AZeroBorderDoesNotCaptureTheMatch) {
  constexpr Offset kFar{3.3, -8.6};
  Pair<Complex64> pair(speckle({400, 400}, 0.5, kFar));
  pair.reference.fill({0, 0, 400, 50}, 0);
  pair.secondary.fill({0, 0, 400, 50}, 0);
  OffsetsOptions options = grid_of(64, 20, 16);
  options.start = {0, 0};
  const Field field = measure(pair, options);
  expect_right_or_flagged(field, kFar, 0.15);
  EXPECT_GT(share(field, Status::measured), 0.7);
}

TEST_P(OffsetsFailure, SmallUndeclaredPatchesDoNotCaptureTheMatch) {
  for (const float value : {-9999.0F, 6.0F}) {
    Pair<float> pair(texture());
    for (Index k = 0; k < 4; ++k) {
      pair.reference.fill({40 + 90 * k, 50 + 80 * k, 10 + 6 * k, 25}, value);
      pair.secondary.fill({40 + 90 * k, 50 + 80 * k, 10 + 6 * k, 25}, value);
    }
    const Field field = measure(pair);
    expect_right_or_flagged(field, kShift, 0.05);
    EXPECT_GT(share(field, Status::measured), 0.5);
  }
}

TEST_P(OffsetsFailure, RunsOfZeroInPhotonCountsAreData) {
  const Pair<float> light(texture({400, 400}, 1));
  std::mt19937 random(1);
  const auto counted = [&](const Image<float>& scene) {
    Image<std::uint16_t> image(scene.size);
    std::ranges::transform(scene.pixels, image.pixels.begin(),
                           [&](float value) { return std::poisson_distribution(std::exp(value))(random); });
    return image;
  };
  const Field field = measure(Pair(counted(light.reference), counted(light.secondary)));
  EXPECT_EQ(share(field, Status::measured), 1);
  EXPECT_LT(rms_error(field, kShift), 0.06);
}

TEST_P(OffsetsFailure, TheDeclaredValueIsMissing) {
  Pair<float> pair(texture({200, 200}));
  pair.reference(60, 60) = -9999;
  const ImageView reference(pair.reference.pixels.data(), {pair.reference.size, SampleType::float32, -9999});
  const Field field = measure(reference, pair.secondary.view());
  EXPECT_EQ(share(field, Status::measured), 1);
  EXPECT_LT(miss(field.at(0, 0), kShift), 0.03);
  EXPECT_NE(measure(pair).at(0, 0).status, Status::measured);
}

TEST_P(OffsetsFailure, AFlatImageIsFillOrElseHasNoTexture) {
  const Pair<float> pair(Image<float>({200, 200}, 5), Image<float>(Scene(texture({200, 200})).secondary()));
  EXPECT_EQ(share(measure(pair), Status::no_data), 1);
  OffsetsOptions options = plain();
  options.constant_run = 0;
  EXPECT_EQ(share(measure(pair, options), Status::no_texture), 1);
  EXPECT_EQ(share(measure(pair.secondary.view(), pair.reference.view(), options), Status::no_texture), 1);
}

TEST_P(OffsetsFailure, UnrelatedImagesAlmostNeverMatch) {
  const auto expect_no_match = [](const auto& pair) {
    for (const Index window : {16, 32, 64}) {
      const Field field = measure(pair, grid_of(window, 20, 32));
      EXPECT_LT(share(field, Status::measured), 0.002) << window;
      EXPECT_GT(share(field, Status::no_peak), 0.85);
    }
  };
  expect_no_match(Pair<Complex64>(speckle({1000, 1000}, 0)));
  Pair<float> pair(texture({1000, 1000}, 0));
  expect_no_match(pair);
  std::mt19937 random(1);
  for (Image<float>* image : {&pair.reference, &pair.secondary}) {
    std::ranges::generate(image->pixels, [&] { return std::normal_distribution<float>()(random); });
  }
  expect_no_match(pair);
}

TEST_P(OffsetsFailure, WhereOnlyBroadFeaturesMatchTheErrorBarSaysSo) {
  // Unrelated speckle on the same hills, 8 px across.
  Pair<Complex64> pair(speckle({800, 800}, 0));
  const Image<float> hills(Scene(texture({101, 101})).reference());
  for (Image<Complex64>* image : {&pair.reference, &pair.secondary}) {
    image->edit(image->all(), [&](Complex64& z, Index row, Index col) {
      const auto along = [&](Index y) {
        return std::lerp(hills(y, col / 8), hills(y, col / 8 + 1), col % 8 / 8.0F);
      };
      z *= std::exp(std::lerp(along(row / 8), along(row / 8 + 1), row % 8 / 8.0F) / 2);
    });
  }
  double wrong = 0;
  const Field field = measure(pair, grid_of(64, 12, 32));
  for (const Match& match : field.matches) {
    wrong += miss(match, {}) > 4 * std::sqrt(std::max(match.var_down, match.var_across)) ? 1 : 0;
  }
  EXPECT_LT(wrong / static_cast<double>(field.matches.size()), 0.08);
}

TEST_P(OffsetsFailure, MotionBeyondTheSearchIsNotMeasured) {
  EXPECT_EQ(share(measure(speckle({400, 400}, 0.9, {25.3, 2})), Status::measured), 0);
  EXPECT_EQ(share(measure(texture({400, 400}, 0.98, {21.3, 2})), Status::edge), 1);
  EXPECT_EQ(share(measure(texture({400, 400}, 0.98, {19.7, -19.7})), Status::measured), 1);
}

TEST_P(OffsetsFailure, APeriodicPatternIsAmbiguous) {
  const auto tiles = [](Offset by) {
    Image<float> image({200, 200});
    image.edit(image.all(), [&](float& value, Index row, Index col) {
      value = static_cast<float>(std::sin(0.83 * (row - by.down)) + std::sin(0.61 * (col - by.across)));
    });
    return image;
  };
  EXPECT_EQ(share(measure(Pair<float>(tiles({}), tiles(kShift))), Status::measured), 0);
  EXPECT_GT(share(measure(Pair<float>(tiles({}), tiles(kShift))), Status::ambiguous), 0.5);
}

TEST_P(OffsetsFailure, FadingCoherenceEndsInReasonsThatThresholdsControl) {
  Pair<Complex64> pair(speckle({300, 900}, 1));
  const Image<Complex64> noise(Scene({.size = {300, 900}, .seed = 9}).reference());
  pair.secondary.edit(pair.secondary.all(), [&](Complex64& z, Index row, Index col) {
    const float coherence = 0.9F * (1 - static_cast<float>(col) / 899);
    z = coherence * z + std::sqrt(1 - coherence * coherence) * noise(row, col);
  });
  const Field usual = measure(pair);
  expect_right_or_flagged(usual, kShift, 0.3);
  each_window(usual, [](const Match& match, const Rect& window) {
    EXPECT_TRUE(match.status == Status::measured ? window.col < 750 : window.end_col() > 400);
  });

  const auto with = [&](Thresholds thresholds) {
    OffsetsOptions options = plain();
    options.thresholds = thresholds;
    return measure(pair, options);
  };
  EXPECT_GT(share(with({0, 0, 0, 0, 0}), Status::measured), 0.95);
  const auto expect_rule = [&](const Field& field, Status reason, auto fails) {
    EXPECT_GT(share(field, reason), 0.1);
    for (std::size_t k = 0; k < usual.matches.size(); ++k) {
      if (usual.matches[k].status != Status::measured) continue;
      EXPECT_EQ(field.matches[k].status, fails(usual.matches[k]) ? reason : Status::measured);
    }
  };
  expect_rule(with({.min_peak = 0.5}), Status::weak, [](const Match& m) { return m.peak < 0.5; });
  expect_rule(with({.min_snr = 200}), Status::weak, [](const Match& m) { return m.snr < 200; });
  expect_rule(with({.max_sigma = 0.0125}), Status::uncertain,
              [](const Match& m) { return std::sqrt(std::max(m.var_down, m.var_across)) > 0.0125F; });
}

TEST_P(OffsetsFailure, AMatchThatMostlyLeavesTheSecondaryIsOutside) {
  const Pair<float> pair(texture());
  const ImageView cropped(pair.secondary.pixels.data(), {{200, 400}, SampleType::float32, {}});
  each_window(measure(pair.reference.view(), cropped), [](const Match& match, const Rect& window) {
    const double inside = (200 - kShift.down - static_cast<double>(window.row)) / 64;
    EXPECT_EQ(match.status, inside > 0.3 ? Status::measured : Status::outside);
    EXPECT_FALSE(miss(match, kShift) > 0.06);
  });
}

TEST_P(OffsetsFailure, MaskedWindowsAreSkippedAndChangeOnlyThoseThatReachThem) {
  const Pair<Complex64> pair(speckle());
  Image<std::uint8_t> mask(pair.reference.size, 0);
  mask.fill({100, 0, 150, 230}, 3);
  const ImageView view = mask.view();
  const Field all = measure(pair);
  const Match* unmasked = all.matches.data();
  each_window(measure(pair, plain(), {.mask = &view}), [&](const Match& match, const Rect& window) {
    if (mask(window.row + 32, window.col + 32) == 0) {
      EXPECT_EQ(match.status, Status::masked);
    } else if (contains({100, 0, 150, 230}, grown(window, 6, 6))) {
      EXPECT_LT(miss(match, {unmasked->down, unmasked->across}), 1e-4);
    } else {
      EXPECT_LT(miss(match, kShift), 0.04);
    }
    ++unmasked;
  });
}

}  // namespace
}  // namespace subpix::test
