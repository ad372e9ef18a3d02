// Each fast kernel against its twin, on every instruction set and on CUDA.
#include <random>

#include "engine/offsets/motion.h"
#include "engine/offsets/stages.h"

namespace subpix::test {
namespace {

class OffsetsKernels : public OffsetsTest {
 protected:
  static void expect_conditioned(const ImageView& image, const Rect& area, double tolerance) {
    const twin::Planes found = stages::condition(on_gpu(), image, area);
    const twin::Planes expected = twin::condition(image, area);
    expect_near(found.coarse, expected.coarse, tolerance);
    expect_near(found.fine, expected.fine, tolerance);
  }

  static void expect_near(const twin::Values& found, const twin::Values& expected, double tolerance) {
    for (Index k = 0; k < expected.area.area(); ++k) {
      const double a = found.image.pixels[k];
      const double b = expected.image.pixels[k];
      if (std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b))) continue;
      FAIL() << a << " is not " << b << " at " << expected.area.row + k / expected.area.cols << ","
             << expected.area.col + k % expected.area.cols;
    }
  }

  /// The twin knows nothing of neighbours, which may widen a shaped window's error bar. They never narrow
  /// one, and under these simple motions they add less than the window's own variance, on average.
  static void remove_widening(Field& found, const Field& twin) {
    double own = 0;
    double widened = 0;
    for (std::size_t k = 0; k < twin.matches.size(); ++k) {
      if (twin.matches[k].status != Status::measured) continue;
      for (const auto axis : {&Match::var_down, &Match::var_across}) {
        float& variance = found.matches.at(k).*axis;
        own += twin.matches[k].*axis;
        widened += variance;
        variance = std::min(variance, twin.matches[k].*axis);
      }
    }
    EXPECT_LT(widened, 2 * own);
  }

  template <class T>
  static void expect_twin_job(const Pair<T>& pair, OffsetsOptions options) {
    const Field expected = twin::measure(pair.reference.view(), pair.secondary.view(), options);
    ASSERT_GT(share(expected, Status::measured), 0.2);
    for (const Correlator correlator : {Correlator::direct, Correlator::fft}) {
      SCOPED_TRACE(testing::Message() << to_string(correlator) << ", window " << options.window.rows << "x"
                                      << options.window.cols);
      options.correlator = correlator;
      Field found = measure(pair, options);
      if (options.passes > 1) remove_widening(found, expected);
      expect_same(found, expected, options.passes > 1 ? 1e-3 : 2e-4);
    }
  }
};
SUBPIX_TEST_ON(targets, OffsetsKernels);

template <class To, class From, class Convert>
Image<To> converted(const Image<From>& image, Convert convert) {
  Image<To> out(image.size);
  std::ranges::transform(image.pixels, out.pixels.begin(), convert);
  return out;
}

TEST_P(OffsetsKernels, ConditionsChirpedSpeckleWithHoles) {
  SceneOptions scene = speckle({150, 301});
  scene.doppler = 0.3;
  scene.doppler_rate = 0.0072;
  Image<Complex64> image(Scene(scene).reference());
  image.edit(image.all(), [](Complex64& z, Index /*row*/, Index col) { z *= std::polar(1.0F, -1.1F * col); });
  image.fill({20, 30, 25, 40}, 0);
  image.fill({100, 200, 1, 8}, {1, 1});
  image.fill({110, 90, 7, 1}, {1, 1});  // This run is too short to be fill.
  image(70, 140) = NAN;
  image(149, 300) = INFINITY;
  expect_conditioned(image.view(), {-9, -21, 170, 340}, 5e-4);
  expect_conditioned(image.view(), {61, 125, 10, 9}, 5e-4);
}

TEST_P(OffsetsKernels, ConditionsEverySampleType) {
  const Rect area{-3, -3, 76, 140};
  const Image<float> real(Scene(texture({70, 133})).reference());
  const auto check = [&]<class T>(T level, double gain) {
    Image<T> image = converted<T>(real, [&](float value) { return static_cast<T>(level + gain * value); });
    image.fill({5, 60, 32, 1}, level);
    image.fill({50, 60, 1, 31}, level);
    image.fill({55, 10, 9, 9}, 0);
    image(30, 30) = 7;
    const ImageView view(image.pixels.data(), {image.size, sample_type_of<T>(), 7});
    expect_conditioned(view, area, 2e-6 * (level + 5 * gain));
  };
  check(std::uint8_t{128}, 20);
  check(std::uint16_t{40000}, 3000);
  check(std::int16_t{100}, 3000);
  check(0.5F, 1);
  check(1e4, 10);

  const Image<Complex64> radar(Scene(speckle({70, 133})).reference());
  const auto counts = [](Complex64 z) {
    return ComplexInt16{static_cast<std::int16_t>(300 * z.real()), static_cast<std::int16_t>(300 * z.imag())};
  };
  expect_conditioned(converted<ComplexInt16>(radar, counts).view(), area, 0.15);
  expect_conditioned(converted<std::complex<double>>(radar, std::identity{}).view(), area, 5e-4);
}

TEST_P(OffsetsKernels, ConditionsAnImageSmallerThanItsFilter) {
  expect_conditioned(Image<Complex64>(Scene(speckle({9, 8})).reference()).view(), {-2, -2, 13, 12}, 5e-4);
}

TEST_P(OffsetsKernels, SumsACellAtEveryLag) {
  std::mt19937 random(1);
  const auto noise = [&](const Rect& area) {
    twin::Values values(area);
    for (double& value : values.image.pixels) value = std::normal_distribution<float>(1000, 1)(random);
    return values;
  };
  constexpr std::pair<Size, Size> kShapes[] = {
      {{32, 32}, {20, 20}}, {{1, 1}, {1, 1}},   {{8, 8}, {1, 2}},   {{33, 47}, {5, 9}}, {{2, 31}, {8, 20}},
      {{64, 17}, {20, 8}},  {{97, 70}, {3, 4}}, {{9, 12}, {70, 3}}, {{12, 9}, {3, 95}}, {{15, 4}, {16, 16}}};
  for (const auto& [size, search] : kShapes) {
    const offsets::Cell cell{7, 3, static_cast<int>(size.rows), static_cast<int>(size.cols), -11, 6};
    const Rect chip = cell.chip(search);
    const twin::Values reference = noise(grown(cell.pattern(), 2, 19));
    twin::Values secondary = noise(grown(chip, 2, 19));
    const bool gap = size.rows % 2 == 1;
    if (gap) secondary(chip.row + 1, chip.col + 2) = NAN;

    for (const Correlator correlator : {Correlator::direct, Correlator::fft}) {
      SCOPED_TRACE(testing::Message() << to_string(correlator) << ", " << size.rows << "x" << size.cols);
      const stages::CellSums found = stages::search(on_gpu(), correlator, reference, secondary, cell, search);
      EXPECT_NEAR(found.levels.pattern_mean, twin::mean(reference, cell.pattern()), 1e-4);
      EXPECT_NEAR(found.levels.chip_level, twin::mean(secondary, chip), 1e-4);
      EXPECT_EQ(found.levels.chip_has_gaps, gap);
      const double tolerance = 1e-6 * static_cast<double>(chip.area());
      const Index cols = 2 * search.cols + 1;
      for (Index lag = 0; lag < (2 * search.rows + 1) * cols; ++lag) {
        const twin::Sums expected =
            twin::sum(reference, secondary, cell.pattern(),
                      {chip.row - cell.row + lag / cols, chip.col - cell.col + lag % cols},
                      found.levels.pattern_mean, found.levels.chip_level, true);
        ASSERT_NEAR(found.levels.pattern_squares, expected.pattern_squares, tolerance);
        // The GPU's direct correlator rounds each sample to 11 bits. This is about six standard errors of
        // that.
        const double rounding =
            on_gpu() && correlator == Correlator::direct
                ? 2e-3 * std::sqrt(expected.pattern_squares * expected.chip_squares / cell.pattern().area())
                : 0;
        ASSERT_NEAR(found.cross[lag], expected.cross, tolerance + rounding) << lag;
        ASSERT_NEAR(found.sums[lag], expected.chip, tolerance) << lag;
        ASSERT_NEAR(found.squares[lag], expected.chip_squares, tolerance) << lag;
      }
    }
  }
}

TEST_P(OffsetsKernels, MeasuresSpeckleAsTheTwinDoes) {
  Pair<Complex64> pair(speckle({140, 200}, 0.9));
  pair.reference(130, 40) = NAN;
  pair.secondary.fill({0, 170, 30, 30}, 0);
  expect_twin_job(pair, grid_of(64, 20, 32));
  expect_twin_job(pair, grid_of({33, 47}, {5, 9}, {21, 19}));
  expect_twin_job(pair, grid_of({21, 150}, {4, 4}, {50, 7}));
}

TEST_P(OffsetsKernels, FitsShapesBesideGapsAsTheTwinDoes) {
  const Motion motion = [](Point p) { return Offset{0.4 + 0.011 * p.col, 0.009 * p.row - 0.004 * p.col}; };
  const auto check = [&](auto pair) {
    pair.reference.fill({30, 40, 9, 30}, NAN);
    pair.secondary.fill({60, 0, 2, 90}, NAN);
    for (OffsetsOptions options : {grid_of(32, 4, 24), grid_of({37, 27}, {3, 5}, {25, 30})}) {
      options.start = {0, 0};
      options.passes = 2;
      expect_twin_job(pair, options);
    }
  };
  check(moving<float>(texture({90, 130}), motion));
  check(moving<Complex64>(speckle({90, 130}), motion));
}

TEST_P(OffsetsKernels, SearchesBesideGapsAndABrightPlateauAsTheTwinDoes) {
  // The plateau has a few grey levels, far from the mean of any search area that also holds dark ground.
  Pair<float> pair(texture({110, 140}, 0.995));
  for (Image<float>* image : {&pair.reference, &pair.secondary}) {
    image->edit(image->all(), [](float& value, Index /*row*/, Index col) {
      value = col < 60 ? std::round(40 + 10 * value) : std::round(250 + value);
    });
  }
  pair.secondary.fill({50, 0, 2, 140}, NAN);
  OffsetsOptions options = grid_of(24, 20, 22);
  options.constant_run = 0;
  const Field expected = twin::measure(pair.reference.view(), pair.secondary.view(), options);
  const Field found = measure(pair, options);
  ASSERT_GT(share(expected, Status::measured), 0.5);
  const Match* next = expected.matches.data();
  each_window(found, [&](const Match& match, const Rect& /*window*/) {
    const Match& other = *next++;
    ASSERT_EQ(to_string(match.status), to_string(other.status));
    if (other.status != Status::measured) return;
    EXPECT_LT(miss(match, {other.down, other.across}), 0.002);
    EXPECT_NEAR(match.snr, other.snr, 0.05 * other.snr);
  });
}

TEST_P(OffsetsKernels, MeasuresTextureOnAPedestalAsTheTwinDoes) {
  Pair<float> pair(texture({90, 110}, 0.995, {13.5, -7.2}));
  for (Image<float>* image : {&pair.reference, &pair.secondary}) {
    image->edit(image->all(), [](float& value, Index row, Index /*col*/) { value += 50 + 0.02F * row; });
  }
  for (OffsetsOptions options : {grid_of(24, 3, 12), grid_of({8, 11}, {2, 2}, {9, 10})}) {
    options.prior = {13, -7};
    options.start = {0, 0};
    options.thresholds.min_significance = 0;
    options.thresholds.min_margin = 0;
    expect_twin_job(pair, options);
  }
}

}  // namespace
}  // namespace subpix::test
