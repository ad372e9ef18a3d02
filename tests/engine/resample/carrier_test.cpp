// Accuracy on radar spectra, with the carrier and the bandwidth given or found.
#include "engine/resample/fixture.h"

namespace subpix::test {
namespace {

using ResampleSpectra = ResampleTest;
SUBPIX_TEST_ON(devices, ResampleSpectra);

constexpr Offset kShift{2.4, -1.3};

SceneOptions same_scene(double doppler = 0, double rate = 0, Size size = {640, 512}) {
  return {.size = size, .coherence = 1, .shift = kShift, .doppler = doppler, .doppler_rate = rate};
}

/// Multiplies both images by a phase, in cycles, that travels with the scene.
template <class Phase>
void modulate(Pair<Complex64>& pair, Phase phase) {
  const auto apply = [&](Image<Complex64>& image, Offset by) {
    image.edit(image.all(), [&](Complex64& z, Index row, Index col) {
      z *= Complex64(turn(phase(row - by.down, col - by.across)));
    });
  };
  apply(pair.reference, {});
  apply(pair.secondary, kShift);
}

TEST_P(ResampleSpectra, TheDefaultFindsTheBandwidthAndBeatsTheSinc) {
  const Scene scene({.size = {512, 512}, .coherence = 1, .shift = {0.3, 0.6}, .flow = 3});
  const Pair<Complex64> pair(scene);
  Offsets<float> truth(scene);
  const double sinc = error_db(resampled(pair.secondary, truth.warp(), {{KernelType::sinc}}), pair.reference);
  EXPECT_LT(error_db(resampled(pair.secondary, truth.warp()), pair.reference), sinc - 9);
  EXPECT_NEAR(summary.bandwidth->down, 0.8, 0.021);
  EXPECT_NEAR(summary.bandwidth->across, 0.8, 0.021);
  EXPECT_EQ(summary.carrier->down, 0);
  EXPECT_EQ(summary.carrier->across, 0);
}

TEST_P(ResampleSpectra, APreparedCarrierServesOnlyTheNextRunOfItsImage) {
  const Pair<Complex64> pair(same_scene(0.3, 0, {200, 200}));
  Image<Complex64> other = Pair<Complex64>(same_scene(-0.2, 0, {200, 200})).secondary;
  const Image<Complex64> unprepared = resampled(pair.secondary, {kShift});
  ResamplePlan plan(other.size, {}, execution());
  Image<Complex64> out(other.size);
  const auto carrier_of = [&](const ImageSource& image) {
    return plan.run(image, {kShift}, OutputView(out.pixels.data(), out.size)).carrier->down;
  };
  const ImageView first = pair.secondary.view();
  const ImageView second = other.view();
  plan.prepare(first);
  EXPECT_EQ(carrier_of(first), summary.carrier->down);
  EXPECT_EQ(out(100, 100), unprepared(100, 100));

  plan.prepare(first);
  EXPECT_NEAR(carrier_of(second), -0.2, 0.02);
  plan.prepare(second);
  EXPECT_NEAR(carrier_of(second), -0.2, 0.02);
  std::ranges::copy(pair.secondary.pixels, other.pixels.begin());
  EXPECT_NEAR(carrier_of(second), 0.3, 0.02);
}

TEST_P(ResampleSpectra, SmoothImagesOnAPedestalGetANarrowerKernel) {
  Pair<float> pair({.size = {300, 300}, .pattern = Pattern::texture, .coherence = 1, .shift = kShift});
  const double for_radar =
      error_db(resampled(pair.secondary, {kShift}, {.bandwidth = Offset{0.8, 0.8}}), pair.reference);
  EXPECT_LT(error_db(resampled(pair.secondary, {kShift}), pair.reference), for_radar - 6);
  for (float& value : pair.secondary.pixels) value += 1e4;
  EXPECT_NEAR(estimate_bandwidth(pair.secondary.view()).down, summary.bandwidth->down, 1e-9);
}

TEST_P(ResampleSpectra, ACentroidInHertzOrCyclesOrARasterAgree) {
  const Pair<Complex64> pair(same_scene(0.3, 0, {200, 200}));
  const Image<Complex64> cycles = resampled(pair.secondary, {kShift}, {.doppler = 0.3});
  EXPECT_FALSE(summary.carrier_estimated);
  EXPECT_LT(error_db(cycles, pair.reference), -29);
  EXPECT_GT(error_db(resampled(pair.secondary, {kShift}, {.doppler = 0}), pair.reference), -8);
  expect_pixels(resampled(pair.secondary, {kShift}, {.doppler = 495, .line_rate = 1650}), 1e-5, cycles);
  const Image<std::int16_t> raster(pair.secondary.size, 495);
  const ImageView view = raster.view();
  expect_pixels(resampled(pair.secondary, {kShift}, {.line_rate = 1650}, {&view}), 1e-5, cycles);
}

TEST_P(ResampleSpectra, AChirpIsFoundWithItsPhase) {
  for (const auto& [doppler, rate] : {std::pair{0.3, 0.0}, {-0.45, 0.0}, {0.1, 0.0072}, {0.0, -0.0065}}) {
    const Pair<Complex64> pair(same_scene(doppler, rate));
    EXPECT_LT(error_db(resampled(pair.secondary, {kShift}), pair.reference), -27) << doppler << " " << rate;
    EXPECT_NEAR(summary.carrier->down, doppler, 0.03);
    EXPECT_NEAR(summary.carrier->rate, rate, 6e-4);
  }
}

TEST_P(ResampleSpectra, ACentroidThatCrossesHalfACycleLeavesNoSeam) {
  Pair<Complex64> pair(same_scene(0, 0, {384, 1500}));
  modulate(pair, [](double y, double x) { return (y - 192) * (0.3 + x / 5000) - 0.2 * x; });
  pair.secondary.fill({100, 0, 100, 600}, NAN);
  EXPECT_LT(error_db(resampled(pair.secondary, {kShift}), pair.reference), -25);
}

TEST_P(ResampleSpectra, EachBurstIsCentredOnItsOwn) {
  constexpr double kBurst = 768;
  Pair<Complex64> pair(same_scene(0, 0, {1536, 384}));
  modulate(pair, [](double y, double /*x*/) {
    return 0.0072 * std::pow(y - (y < kBurst ? 0.5 : 1.5) * kBurst, 2) / 2;
  });
  pair.secondary.fill({758, 0, 24, 384}, NAN);
  EXPECT_LT(error_db(resampled(pair.secondary, {kShift}), pair.reference), -26);
}

TEST_P(ResampleSpectra, AGapDoesNotSplitOrMoveABurst) {
  const Pair<Complex64> pair(same_scene(0, 0.0072, {1500, 512}));
  for (const Rect& gap : {Rect{600, 0, 300, 512}, Rect{500, 0, 200, 512}, Rect{0, 0, 500, 512}}) {
    Image<Complex64> image = pair.secondary;
    image.fill(gap, NAN);
    EXPECT_LT(error_db(resampled(image, {kShift}), pair.reference), -22) << gap.row;
  }
}

TEST_P(ResampleSpectra, BandsCanShareOneCarrier) {
  const Pair<Complex64> first(same_scene(0.46, 0, {200, 300}));
  const Pair<Complex64> second(same_scene(0.54, 0, {200, 300}));
  resampled(second.secondary, {kShift});
  EXPECT_LT(summary.carrier->down, 0);
  const ImageView shared = first.secondary.view();
  resampled(second.secondary, {kShift}, {}, {.carrier_from = &shared});
  EXPECT_NEAR(summary.carrier->down, 0.46, 0.02);
}

TEST_P(ResampleSpectra, PolynomialsHoldAtTensOfThousandsOfRadians) {
  Pair<Complex64> pair(same_scene(0, 0, {300, 200}));
  const CarrierPolynomial azimuth{{{0, 30}, {50, 3}, {22600}}, {-1000, 7}, {1000, 500}};
  const CarrierPolynomial range{{{0, 1.1}}};
  modulate(pair, [](double y, double x) {
    const double u = (y + 1000) / 1000;
    const double v = (x - 7) / 500;
    return (30 * v + 50 * u + 3 * u * v + 22600 * u * u + 1.1 * x) / (2 * std::numbers::pi);
  });
  EXPECT_LT(error_db(resampled(pair.secondary, {kShift}, {.carriers = {azimuth, range}}), pair.reference),
            -29);
}

TEST_P(ResampleSpectra, WhiteNoiseHasNoCarrier) {
  resampled(noise<Complex64>({300, 500}), {kShift});
  EXPECT_TRUE(summary.carrier_estimated);
  EXPECT_EQ(summary.carrier->down, 0);
  EXPECT_EQ(summary.carrier->rate, 0);
  EXPECT_EQ(summary.carrier->across, 0);
}

TEST_P(ResampleSpectra, FlatteningRemovesTheFringesOfTwoWavelengths) {
  // Each image has the phase -4 pi range / wavelength of its own echo.
  const Flattening ranges{{13150, 1.6655, 0.24118}, {13152.4, 1.6655, 0.23926}};
  const auto echo = [](const RangeAxis& axis, double col) {
    return turn(-2 * (axis.near + col * axis.spacing) / axis.wavelength);
  };
  const Image<Complex64> ground = noise<Complex64>({8, 64});
  const auto seen = [&](const RangeAxis& axis, Index shift) {
    return drawn<Complex64>(ground.size, [&](double y, double x) {
      return Number(ground(static_cast<Index>(y), (static_cast<Index>(x) + 64 - shift) % 64)) * echo(axis, x);
    });
  };
  const Image<Complex64> flat = resampled(seen(ranges.secondary, 3), {{0, 3}}, {.flattening = ranges});
  EXPECT_LT(error_db(flat, seen(ranges.reference, 0)), -100);
}

}  // namespace
}  // namespace subpix::test
