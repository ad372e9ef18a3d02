// Offsets and their error bars against exactly known motion.
#include "core/rect.h"
#include "engine/offsets/fixture.h"

namespace subpix::test {
namespace {

using OffsetsAccuracy = OffsetsTest;
SUBPIX_TEST_ON(devices, OffsetsAccuracy);

double mean_of(const Field& field, float Match::*value) {
  double sum = 0;
  for (const Match& match : field.matches) sum += match.*value;
  return sum / static_cast<double>(field.matches.size());
}

TEST_P(OffsetsAccuracy, ErrorBarsMatchTheScatterAtEveryFraction) {
  for (const auto& [coherence, limit] : {std::pair{0.9, 0.0065}, std::pair{0.5, 0.029}}) {
    for (int tenth = 0; tenth < 10; ++tenth) {
      SCOPED_TRACE(testing::Message() << "coherence " << coherence << ", tenth " << tenth);
      SceneOptions scene = speckle({776, 776}, coherence, {1 + tenth / 10.0, -1 - tenth / 10.0});
      scene.seed = tenth;
      const Field field = measure(scene, grid_of(64, 4, 64));
      ASSERT_EQ(share(field, Status::measured), 1);
      const double scatter = rms_error(field, scene.shift);
      const double sigma =
          std::sqrt((mean_of(field, &Match::var_down) + mean_of(field, &Match::var_across)) / 2);
      EXPECT_LT(scatter, limit);
      EXPECT_NEAR(sigma / scatter, 1, 0.17);
      // No pull toward whole pixels, beyond what the mean of 144 windows has by chance.
      EXPECT_NEAR(mean_of(field, &Match::down), scene.shift.down, 0.001 + 3.5 * scatter / 12);
      EXPECT_NEAR(mean_of(field, &Match::across), scene.shift.across, 0.001 + 3.5 * scatter / 12);
    }
  }
}

TEST_P(OffsetsAccuracy, ErrorBarsHoldUnderShear) {
  const Scene scene({.size = {4096, 4096}, .flow = 3});
  OffsetsOptions options = grid_of(48, 4, 48);
  options.start = {3600, 1500};  // the glacier's snout
  const Score found = score(measure(scene.reference(), scene.secondary(), options), scene.truth());
  EXPECT_EQ(found.compared, found.windows);
  EXPECT_NEAR(found.reported_sigma.down / found.rms.down, 1, 0.25);
  EXPECT_NEAR(found.reported_sigma.across / found.rms.across, 1, 0.25);
}

TEST_P(OffsetsAccuracy, NoiselessShiftsAreFoundToAFewThousandths) {
  for (int eighth = 0; eighth < 8; ++eighth) {
    const Offset shift{eighth / 8.0, 2 - eighth / 8.0};
    EXPECT_LT(rms_error(measure(texture({200, 200}, 1, shift), grid_of(64, 10, 50)), shift), 0.0005);
    EXPECT_LT(rms_error(measure(speckle({200, 200}, 1, shift), grid_of(64, 10, 50)), shift), 0.002);
  }
}

TEST_P(OffsetsAccuracy, CovarianceFollowsTheGrainOfTheTexture) {
  // Smeared along the diagonal, a texture fixes the offset across that line much better than along it.
  const Pair<float> sharp(texture({1100, 1100}, 0.97));
  Pair<float> pair = sharp;
  const auto smear = [](Image<float>& out, const Image<float>& in) {
    out.edit({0, 0, 1090, 1090}, [&](float& value, Index row, Index col) {
      for (Index k = 1; k < 7; ++k) value += in(row + k, col + k);
    });
  };
  smear(pair.reference, sharp.reference);
  smear(pair.secondary, sharp.secondary);
  const Field field = measure(pair, grid_of(64, 12, 64));
  double product = 0;
  for (const Match& match : field.matches)
    product += (match.down - kShift.down) * (match.across - kShift.across);
  const double covariance = mean_of(field, &Match::covariance);
  EXPECT_GT(covariance, 0.5 * mean_of(field, &Match::var_down));
  EXPECT_NEAR(product / static_cast<double>(field.matches.size()) / covariance, 1, 0.45);
}

TEST_P(OffsetsAccuracy, UnequalSearchesKeepTheirAxes) {
  for (const auto& [search, shift] :
       {std::pair{Size{20, 8}, Offset{-18.3, 6.4}}, {Size{8, 20}, {3.3, 12.4}}}) {
    const Field field = measure(speckle({300, 450}, 0.9, shift), grid_of({64, 64}, search, {32, 32}));
    EXPECT_EQ(share(field, Status::measured), 1);
    EXPECT_LT(rms_error(field, shift), 0.007);
  }
}

TEST_P(OffsetsAccuracy, ACarrierChangesNeitherErrorNorPeak) {
  const Pair<Complex64> plain(speckle());
  const Field expected = measure(plain);
  // Cycles per row, per column, and per row squared.
  for (const auto& [down, across, rate] :
       {std::array{0.3, 0.0, 0.0}, {0.0, 0.3, 0.0}, {-0.5, 0.45, 0.0072}}) {
    Pair<Complex64> pair = plain;
    const auto modulate = [&, down = down, across = across, rate = rate](Image<Complex64>& image, Offset by) {
      image.edit(image.all(), [&](Complex64& z, Index row, Index col) {
        const double y = static_cast<double>(row) - by.down;
        const double cycles = y * (down + rate * y / 2) + across * (static_cast<double>(col) - by.across);
        z *= Complex64(std::polar(1.0, 2 * M_PI * cycles));
      });
    };
    modulate(pair.reference, {});
    modulate(pair.secondary, kShift);
    const Field field = measure(pair);
    EXPECT_EQ(share(field, Status::measured), 1);
    EXPECT_NEAR(rms_error(field, kShift), rms_error(expected, kShift), 2e-4);
    EXPECT_NEAR(mean_of(field, &Match::peak), mean_of(expected, &Match::peak), 1e-3);
  }
}

TEST_P(OffsetsAccuracy, RectangularAndOddWindowsGiveTheSameShift) {
  for (const Size window : {Size{32, 96}, Size{33, 33}, Size{47, 64}}) {
    for (const Index step : {1, 2, 3}) {
      const Field field =
          measure(speckle({window.rows + 24, window.cols + 24}), grid_of(window, {6, 6}, {step, step}));
      each_window(field, [](const Match& match, const Rect&) { EXPECT_LT(miss(match, kShift), 0.04); });
    }
  }
}

TEST_P(OffsetsAccuracy, TheSmallestAndLargestWindowsWork) {
  EXPECT_LT(rms_error(measure(speckle({1100, 1100}), grid_of(1024, 8, 50)), kShift), 0.002);
  const Field field = measure(speckle({100, 100}, 1), grid_of(8, 5, 8));
  EXPECT_GT(share(field, Status::measured), 0.9);
  EXPECT_LT(rms_error(field, kShift), 0.02);
}

TEST_P(OffsetsAccuracy, EachValueBelongsToItsStatedCentre) {
  // Waves have an exact value anywhere. The secondary is stretched down, so half a pixel of error in a
  // centre would show as 0.01 px.
  constexpr double kStretch = 0.02;
  const auto waves = [](double stretch) {
    Image<float> image({400, 300});
    image.edit(image.all(), [&](float& value, Index row, Index col) {
      const double y = (static_cast<double>(row) - 200) / (1 + stretch);
      for (int k = 1; k <= 60; ++k) {
        value +=
            static_cast<float>(std::sin(1.2 * std::sin(k * k) * y + 1.2 * std::cos(3 * k * k) * col + k));
      }
    });
    return image;
  };
  const Pair<float> pair(waves(0), waves(kStretch));
  for (const Index window : {32, 33}) {
    for (const int threads : {1, 2, 5}) {
      OffsetsPlan plan(pair.reference.size, grid_of(window, 6, 16), execution(threads));
      const Field field = plan.run(pair.reference.view(), pair.secondary.view()).field;
      const Score found = score(field, OffsetsOf([](Point p) {
                                  return Offset{kStretch * (p.row - 200), 0};
                                }));
      EXPECT_EQ(found.compared, found.windows);
      EXPECT_NEAR(found.bias.down, 0, 0.003);
      EXPECT_LT(found.largest, 0.15);
    }
  }
}

TEST_P(OffsetsAccuracy, BrightnessAndContrastDoNotMatter) {
  const Pair<float> plain(texture());
  const Field expected = measure(plain);
  for (const auto& [gain, pedestal] : {std::pair{1e-12F, 0.0F}, {1e12F, 0.0F}, {10.0F, 1e4F}}) {
    Pair<float> pair = plain;
    for (float& value : pair.reference.pixels) value = gain * value + pedestal;
    for (float& value : pair.secondary.pixels) value = 3 * gain * value - pedestal;
    expect_same(measure(pair), expected, 1e-3);
  }
}

TEST_P(OffsetsAccuracy, AComplexImageMatchesADetectedOne) {
  const Pair<Complex64> pair(speckle({300, 300}, 0.95, {3, -2}));
  Image<float> detected(pair.secondary.size);
  std::ranges::transform(pair.secondary.pixels, detected.pixels.begin(),
                         [](Complex64 z) { return std::abs(z); });
  const Field field = measure(pair.reference.view(), detected.view());
  EXPECT_EQ(share(field, Status::measured), 1);
  EXPECT_LT(rms_error(field, {3, -2}), 0.02);
}

}  // namespace
}  // namespace subpix::test
