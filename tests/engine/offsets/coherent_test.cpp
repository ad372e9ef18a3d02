// Complex correlation: against a slow twin, against its bound, and where coherence is lost.
#include <numbers>

#include "dsp/kernels.h"
#include "engine/offsets/motion.h"

namespace subpix::test {
namespace {

using OffsetsCoherent = OffsetsTest;
SUBPIX_TEST_ON(devices, OffsetsCoherent);
using OffsetsCoherentKernels = OffsetsTest;
SUBPIX_TEST_ON(targets, OffsetsCoherentKernels);

OffsetsOptions coherently(OffsetsOptions options) {
  options.method = Method::coherent;
  return options;
}

double coherent_share(const Field& field) {
  return static_cast<double>(std::ranges::count(field.matches, true, &Match::coherent)) /
         static_cast<double>(field.matches.size());
}

template <class Cycles>
void add_fringes(Image<Complex64>& image, Cycles cycles) {
  image.edit(image.all(), [&](Complex64& z, Index row, Index col) {
    z *= Complex64(
        std::polar(1.0, 2 * std::numbers::pi * cycles(static_cast<double>(row), static_cast<double>(col))));
  });
}

/// The coherence of a window at one offset, through a long windowed sinc, in double precision.
double coherence_at(const Pair<Complex64>& pair, const Rect& window, Offset offset) {
  constexpr int kReach = 12;
  const auto weights = [](double shift) {
    std::vector<double> all(2 * kReach);
    for (int k = 0; k < 2 * kReach; ++k) {
      const double x = k - kReach + 1 - (shift - std::floor(shift));
      all[k] = dsp::sinc(x) * std::pow(std::cos(std::numbers::pi * x / (2 * kReach)), 2);
    }
    return all;
  };
  const std::vector<double> down = weights(offset.down);
  const std::vector<double> across = weights(offset.across);
  const Index top = window.row + static_cast<Index>(std::floor(offset.down)) - kReach + 1;
  const Index left = window.col + static_cast<Index>(std::floor(offset.across)) - kReach + 1;
  Image<std::complex<double>> moved({window.rows + 2 * kReach, window.cols});
  moved.edit(moved.all(), [&](std::complex<double>& z, Index y, Index x) {
    for (int k = 0; k < 2 * kReach; ++k)
      z += across[k] * std::complex<double>(pair.secondary(top + y, left + x + k));
  });
  std::complex<double> cross;
  double first = 0;
  double second = 0;
  moved.edit({0, 0, window.rows, window.cols}, [&](const std::complex<double>& /*z*/, Index y, Index x) {
    std::complex<double> s;
    for (int k = 0; k < 2 * kReach; ++k) s += down[k] * moved(y + k, x);
    const std::complex<double> r = pair.reference(window.row + y, window.col + x);
    cross += r * std::conj(s);
    first += std::norm(r);
    second += std::norm(s);
  });
  return std::abs(cross) / std::sqrt(first * second);
}

TEST_P(OffsetsCoherentKernels, FindsTheOffsetOfHighestCoherence) {
  constexpr double kStep = 0.05;
  const Pair<Complex64> pair(speckle({130, 170}, 0.7));
  const Field field = measure(pair, coherently(grid_of({45, 62}, {18, 18}, {46, 64})));
  ASSERT_EQ(coherent_share(field), 1);
  each_window(field, [&](const Match& match, const Rect& window) {
    const double top = coherence_at(pair, window, {match.down, match.across});
    EXPECT_NEAR(match.peak, top, 0.005);
    for (const Offset step : {Offset{kStep, 0}, Offset{0, kStep}}) {
      const double before = coherence_at(pair, window, {match.down - step.down, match.across - step.across});
      const double after = coherence_at(pair, window, {match.down + step.down, match.across + step.across});
      // The noise is 0.012 px.
      EXPECT_NEAR(kStep * (after - before) / (2 * (2 * top - before - after)), 0, 0.004);
    }
  });
}

TEST_P(OffsetsCoherent, ReachesItsBoundThroughFringesAndCarriers) {
  for (const double coherence : {0.9, 0.5}) {
    SceneOptions scene = speckle({656, 656}, coherence);
    scene.doppler = 0.2;
    scene.doppler_rate = 0.0072;
    Pair<Complex64> pair(scene);
    add_fringes(pair.secondary,
                [](double row, double col) { return 0.021 * row - 0.1 * col + 2e-5 * col * col; });
    for (Complex64& z : pair.reference.pixels) z *= 1e-12F;
    const Field field = measure(pair, coherently(grid_of(64, 6, 32)));
    const double bound =
        std::sqrt(1.5 * (1 - coherence * coherence)) / (0.8 * 64 * std::numbers::pi * coherence * 0.8);
    const Errors found = errors(field, steady(kShift));
    EXPECT_GT(coherent_share(field), 0.97);
    EXPECT_EQ(found.measured, 1);
    EXPECT_LT(found.rms, 1.15 * bound);
    EXPECT_NEAR(found.honesty, 1, 0.2);
    EXPECT_NEAR(field.at(9, 9).peak, coherence, 0.05);
  }
}

TEST_P(OffsetsCoherentKernels, RemovesFringesFromWindowsOfAnyShape) {
  Pair<Complex64> pair(speckle({150, 230}, 0.8));
  add_fringes(pair.secondary, [](double row, double col) { return 0.043 * row - 0.031 * col; });
  // These have looks of one to six pixels, parts of unequal size, and more strips than a GPU block has warps.
  for (const Size window : {Size{19, 21}, Size{33, 97}, Size{70, 30}, Size{41, 170}}) {
    SCOPED_TRACE(testing::Message() << window.rows << "x" << window.cols);
    const Field field = measure(pair, coherently(grid_of(window, {12, 12}, {40, 50})));
    EXPECT_EQ(coherent_share(field), 1);
    const double pixels = std::sqrt(static_cast<double>(window.area()));
    EXPECT_LT(errors(field, steady(kShift)).largest, 1.8 / pixels);
    for (const Match& match : field.matches) EXPECT_NEAR(match.peak, 0.8, 0.01 + 1.5 / pixels);
  }
}

TEST_P(OffsetsCoherent, DoublePrecisionAndGapsGiveWhatSinglePrecisionGives) {
  Pair<Complex64> pair(speckle({150, 200}));
  pair.secondary.fill({70, 90, 3, 5}, NAN);
  pair.reference.fill({30, 40, 2, 2}, NAN);
  const auto widened = [](const Image<Complex64>& image) {
    Image<std::complex<double>> out(image.size);
    std::ranges::copy(image.pixels, out.pixels.begin());
    return out;
  };
  const OffsetsOptions options = coherently(grid_of(48, 12, 24));
  const Field field = measure(pair, options);
  EXPECT_EQ(coherent_share(field), 1);
  EXPECT_LT(errors(field, steady(kShift)).largest, 0.025);
  expect_same(measure(Pair(widened(pair.reference), widened(pair.secondary)), options), field, 1e-5);
}

TEST_P(OffsetsCoherent, ABrightTargetJustOutsideAWindowDoesNotSpoilIt) {
  // The shift is whole, so that the target is one sample in each image. The filters still read it.
  constexpr Offset kWhole{3, -2};
  Pair<Complex64> pair(speckle({140, 140}, 0.9, kWhole));
  OffsetsOptions options = coherently(grid_of(64, 6, 200));
  options.start = Pixel{30, 30};
  pair.reference(60, 98) *= 1000;
  pair.secondary(63, 96) *= 1000;
  const Field field = measure(pair, options);
  EXPECT_EQ(coherent_share(field), 1);
  EXPECT_LT(errors(field, steady(kWhole)).largest, 0.03);
}

TEST_P(OffsetsCoherent, FallsBackToAmplitudeWhereThePhaseIsLost) {
  // Both images see one pattern of bright and dark ground; on the right, through unrelated speckle.
  const Pair<float> ground(texture({300, 400}, 1));
  Pair<Complex64> pair(speckle({300, 400}));
  const Pair<Complex64> unrelated(speckle({300, 400}, 0));
  pair.reference.edit(pair.reference.all(), [&](Complex64& z, Index row, Index col) {
    z *= std::exp(0.5F * ground.reference(row, col));
    Complex64& other = pair.secondary(row, col);
    other = (col < 200 ? other : unrelated.secondary(row, col)) * std::exp(0.5F * ground.secondary(row, col));
  });
  const Field field = measure(pair, coherently(grid_of(64, 6, 32)));
  const Field amplitude = measure(pair, grid_of(64, 6, 32));
  const Match* next = amplitude.matches.data();
  each_window(field, [&](const Match& match, const Rect& window) {
    const Match& plain = *next++;
    ASSERT_EQ(match.status, Status::measured);
    EXPECT_FALSE(plain.coherent);
    EXPECT_TRUE(match.coherent || window.end_col() > 200 || plain.var_down < 1e-4);
    if (window.col < 205) return;
    EXPECT_FALSE(match.coherent);
    EXPECT_EQ(match.down, plain.down);
    EXPECT_EQ(match.var_across, plain.var_across);
  });
  EXPECT_GT(coherent_share(field), 0.35);
}

TEST_P(OffsetsCoherent, VouchesForPeaksTooWeakForAmplitudesButNotForChance) {
  const Pair<Complex64> weak(speckle({400, 400}, 0.22, {0.3, -0.4}));
  EXPECT_LT(share(measure(weak, grid_of(64, 2, 32)), Status::measured), 0.1);
  const Errors found = errors(measure(weak, coherently(grid_of(64, 2, 32))), steady({0.3, -0.4}));
  EXPECT_GT(found.measured, 0.7);
  EXPECT_LT(found.largest, 0.2);
  EXPECT_EQ(coherent_share(measure(speckle({400, 400}, 0), coherently(grid_of(16, 2, 16)))), 0);
}

TEST_P(OffsetsCoherent, TakesIntegerSamplesAndWindowsAtTheBorder) {
  const Pair<Complex64> pair(speckle({128, 160}, 0.9, {0.3, -0.2}));
  const auto rounded = [](const Image<Complex64>& image) {
    Image<ComplexInt16> out(image.size);
    std::ranges::transform(image.pixels, out.pixels.begin(), [](Complex64 z) {
      return ComplexInt16{static_cast<std::int16_t>(300 * z.real()),
                          static_cast<std::int16_t>(300 * z.imag())};
    });
    return out;
  };
  OffsetsOptions options = coherently(grid_of(32, 3, 31));
  options.start = Pixel{};
  const Field field = measure(Pair(rounded(pair.reference), rounded(pair.secondary)), options);
  EXPECT_GT(coherent_share(field), 0.9);
  EXPECT_LT(errors(field, steady({0.3, -0.2})).largest, 0.05);
}

}  // namespace
}  // namespace subpix::test
