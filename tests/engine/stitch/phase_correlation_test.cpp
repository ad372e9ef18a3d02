// The public pairwise step, against its definition in double precision. The same kernels serve whole scans.
#include "subpix/phase_correlation.h"

#include <complex>
#include <numbers>

#include "core/rect.h"
#include "engine/stitch/fixture.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

using Spectrum = Image<std::complex<double>>;

/// Transforms each axis in turn, by the sum that defines the DFT.
Spectrum transform(Spectrum in, double sign) {
  for (int axis = 0; axis < 2; ++axis) {
    Spectrum out({in.size.cols, in.size.rows});
    out.edit(out.all(), [&](std::complex<double>& sum, Index k, Index row) {
      for (Index col = 0; col < in.size.cols; ++col)
        sum += in(row, col) *
               std::polar(1.0, sign * 2 * std::numbers::pi * static_cast<double>(k * col % in.size.cols) /
                                   static_cast<double>(in.size.cols));
    });
    in = out;
  }
  return in;
}

Image<double> twin_surface(const Image<float>& first, const Image<float>& second, Size period) {
  const auto spectrum = [&](const Image<float>& image) {
    const auto mirror = [](Index at, Index size) {
      return at < size ? at : std::max<Index>(2 * size - 2 - at, 0);
    };
    Spectrum padded(period);
    padded.edit(padded.all(), [&](std::complex<double>& value, Index row, Index col) {
      value = double{image(mirror(row, image.size.rows), mirror(col, image.size.cols))} -
              image(image.size.rows / 2, image.size.cols / 2);
    });
    return transform(padded, -1);
  };
  Spectrum power = spectrum(first);
  const Spectrum other = spectrum(second);
  power.edit(power.all(), [&](std::complex<double>& value, Index row, Index col) {
    value = std::polar(1.0, std::arg(value * std::conj(other(row, col))));
  });
  power = transform(power, 1);
  Image<double> surface(period);
  surface.edit(surface.all(), [&](double& value, Index row, Index col) {
    value = power(row, col).real() / static_cast<double>(period.area());
  });
  return surface;
}

Image<double> twin_band_pass(const Image<float>& image) {
  const std::function<double(Index, Index)> at = [&](Index row, Index col) -> double {
    if (const Index edge = std::clamp<Index>(row, 0, image.size.rows - 1); edge != row)
      return 2 * at(edge, col) - at(2 * edge - row, col);
    if (const Index edge = std::clamp<Index>(col, 0, image.size.cols - 1); edge != col)
      return 2 * at(row, edge) - at(row, 2 * edge - col);
    return image(row, col);
  };
  Image<double> detail({image.size.rows + 4, image.size.cols + 4});
  detail.edit(detail.all(), [&](double& value, Index row, Index col) {
    value = at(row - 2, col - 2);
    for (Index k = 0; k < 169; ++k) value -= at(row - 8 + k / 13, col - 8 + k % 13) / 169;
  });
  constexpr double kBlur[] = {1, 4, 6, 4, 1};
  Image<double> out(image.size);
  out.edit(out.all(), [&](double& value, Index row, Index col) {
    for (Index k = 0; k < 25; ++k)
      value += kBlur[k / 5] * kBlur[k % 5] / 256 * detail(row + k / 5, col + k % 5);
  });
  return out;
}

template <class T>
double pearson(const Image<T>& first, const Image<T>& second, Pixel shift) {
  const Rect shared = overlap(second.all(), moved(first.all(), -shift.row, -shift.col));
  const auto mean_of = [&](auto term) {
    double sum = 0;
    for (Index k = 0; k < shared.area(); ++k) {
      const Pixel p{shared.row + k / shared.cols, shared.col + k % shared.cols};
      sum += term(first(p.row + shift.row, p.col + shift.col), second(p.row, p.col));
    }
    return sum / static_cast<double>(shared.area());
  };
  const double mean_a = mean_of([](double a, double /*b*/) { return a; });
  const double mean_b = mean_of([](double /*a*/, double b) { return b; });
  return mean_of([&](double a, double b) { return (a - mean_a) * (b - mean_b); }) /
         std::sqrt(mean_of([&](double a, double /*b*/) { return (a - mean_a) * (a - mean_a); }) *
                   mean_of([&](double /*a*/, double b) { return (b - mean_b) * (b - mean_b); }));
}

class PhaseCorrelations : public BackendTest {
 protected:
  static PhaseCorrelation correlate(const ImageSource& first, const ImageSource& second,
                                    const PhaseCorrelationOptions& options = {}) {
    return PhaseCorrelator(options, execution()).run(first, second);
  }

  static TestScan noisy_pair(Size first, Size second, Point shift) {
    TestScan pair;
    pair.add({}, {}, photograph(tissue(), {}, first));
    pair.add({}, shift, photograph(tissue(), shift, second));
    pair.add_noise(40);
    return pair;
  }
};
SUBPIX_TEST_ON(targets, PhaseCorrelations);

TEST_P(PhaseCorrelations, PeaksAndScoresAreThoseOfTheDefinition) {
  const TestScan pair = noisy_pair({58, 75}, {53, 70}, {-6, 41});
  const Image<float>& first = pair.images[0];
  const Image<float>& second = pair.images[1];
  const Image<double> passed[] = {twin_band_pass(first), twin_band_pass(second)};
  const Image<double> whole_surface = twin_surface(first, second, {60, 75});
  for (const int way : {0, 1, 2, 3}) {
    SCOPED_TRACE(way);
    const PhaseCorrelationOptions options{
        .peaks = 9, .min_distance = 7.5, .raw_scores = way % 2 == 1, .double_precision = way > 1};
    const double tolerance = options.double_precision ? 1e-11 : 3e-5;
    const PhaseCorrelation found = correlate(first.view(), second.view(), options);
    ASSERT_EQ(found.period, whole_surface.size);
    ASSERT_EQ(found.peaks.size(), 9U);
    Image<double> surface = whole_surface;
    for (const PhasePeak& peak : found.peaks) {
      const Index highest = std::ranges::max_element(surface.pixels) - surface.pixels.begin();
      ASSERT_EQ(peak.at, (Pixel{highest / 75, highest % 75}));
      EXPECT_NEAR(peak.height, surface.pixels[highest], tolerance);
      surface.edit(surface.all(), [&](double& value, Index row, Index col) {
        if (std::hypot(std::remainder(row - peak.at.row, 60), std::remainder(col - peak.at.col, 75)) < 7.5)
          value = -1;
      });
      EXPECT_FALSE(peak.readings.empty());
      for (const Reading& reading : peak.readings) {
        EXPECT_EQ((Pixel{(reading.shift.row + 60) % 60, (reading.shift.col + 75) % 75}), peak.at);
        EXPECT_NEAR(reading.ncc,
                    options.raw_scores ? pearson(first, second, reading.shift)
                                       : pearson(passed[0], passed[1], reading.shift),
                    tolerance);
      }
    }
    EXPECT_EQ(found.best.value_or(Reading{}).shift, (Pixel{-6, 41}));
  }
}

TEST_P(PhaseCorrelations, EachWrapAroundReadingCanWin) {
  for (const Point shift : {Point{70, 9}, Point{-70, 9}, Point{5, -100}, Point{-40, -60}}) {
    const TestScan pair = noisy_pair({100, 131}, {100, 131}, shift);
    const Reading best = correlate(pair.images[0].view(), pair.images[1].view()).best.value_or(Reading{});
    EXPECT_EQ(best.shift, (Pixel{static_cast<Index>(shift.row), static_cast<Index>(shift.col)}));
    EXPECT_GT(best.ncc, 0.9);
  }
}

TEST_P(PhaseCorrelations, OfTwoEqualPeaksTheSameComesFirstEveryTime) {
  TestScan pair = noisy_pair({64, 96}, {64, 96}, {});
  const Image<float>& first = pair.images[0];
  pair.images[1].edit(first.all(), [&](float& pixel, Index row, Index col) {
    pixel = first((row + 40) % 64, (col + 7) % 96) + first((row + 8) % 64, (col + 55) % 96);
  });
  for (const bool in_double : {false, true}) {
    PhaseCorrelator correlator({.double_precision = in_double}, execution());
    const PhaseCorrelation once = correlator.run(first.view(), pair.images[1].view());
    ASSERT_EQ(once.peaks.size(), 2U);
    EXPECT_NEAR(once.peaks[0].height, once.peaks[1].height, 1e-5);
    for (int run = 0; run < 100; ++run) {
      const PhaseCorrelation again = correlator.run(first.view(), pair.images[1].view());
      ASSERT_EQ(again.peaks[0].at, (Pixel{8, 55}));
      ASSERT_EQ(again.peaks[1].at, (Pixel{40, 7}));
      ASSERT_EQ(again.peaks[0].height, once.peaks[0].height);
    }
  }
}

TEST_P(PhaseCorrelations, AnEarlierPairLeavesNoTrace) {
  const TestScan large = noisy_pair({100, 131}, {100, 131}, {70, 9});
  const TestScan small = noisy_pair({40, 40}, {40, 40}, {3, 4});
  PhaseCorrelator used({}, execution());
  static_cast<void>(used.run(large.images[0].view(), large.images[1].view()));
  const PhaseCorrelation found = used.run(small.images[0].view(), small.images[1].view());
  const PhaseCorrelation fresh = correlate(small.images[0].view(), small.images[1].view());
  for (const int k : {0, 1}) EXPECT_EQ(found.peaks.at(k).height, fresh.peaks.at(k).height);
}

TEST_P(PhaseCorrelations, EverySampleTypeGivesTheSameScore) {
  TestScan pair = noisy_pair({60, 80}, {60, 80}, {3, 50});
  pair.edit([](float& pixel, Index /*row*/, Index /*col*/) {
    pixel = std::clamp(std::round(pixel / 16), 0.0F, 255.0F);
  });
  const auto score = [&](auto type) {
    Image<decltype(type)> first(pair.images[0].size);
    std::ranges::copy(pair.images[0].pixels, first.pixels.begin());
    return correlate(first.view(), pair.images[1].view()).best.value_or(Reading{}).ncc;
  };
  EXPECT_GT(score(float{}), 0.9);
  for (const double other :
       {score(std::uint8_t{}), score(std::uint16_t{}), score(std::int16_t{}), score(double{})})
    EXPECT_EQ(other, score(float{}));
}

TEST_P(PhaseCorrelations, FlatAndTinyImagesHaveNoBestReading) {
  const Image<float> flat({40, 40}, 7);
  EXPECT_FALSE(correlate(flat.view(), flat.view()).best);
  const Image<float> dot({1, 1}, 7);
  const PhaseCorrelation found = correlate(dot.view(), dot.view(), {.peaks = 5});
  EXPECT_EQ(found.peaks.size(), 1U);
  EXPECT_FALSE(found.best);
  EXPECT_THROW(correlate(flat.view(), Image<Complex64>({40, 40}).view()), InputError);
  EXPECT_THROW(PhaseCorrelator({.peaks = 0}), OptionError);
  EXPECT_THROW(PhaseCorrelator({.min_distance = 0}), OptionError);
}

}  // namespace
}  // namespace subpix::test
