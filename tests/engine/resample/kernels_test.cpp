// The resampling kernels against their twin, on every instruction set and on CUDA.
#include "engine/resample/fixture.h"

namespace subpix::test {
namespace {

constexpr Size kSize{61, 83};

/// Multiples of 1/1024 are exact in every precision.
double exact(double offset) {
  return std::round(offset * 1024) / 1024;
}

/// Every pixel differs, but neighbours keep step, so they share their loads. One row is whole.
Offsets<float> gentle_offsets() {
  return {
      drawn<float>(kSize, [](double y, double x) { return y == 21 ? 2 : exact(2.1 + 0.003 * x + 0.01 * y); }),
      drawn<float>(kSize, [](double y, double x) { return exact(-1.1 - 0.006 * x - 0.004 * y); })};
}

/// Smooth, then whole on one axis or both, then wild.
Offsets<float> varied_offsets() {
  Offsets<float> offsets(
      drawn<float>(kSize, [&](double y, double x) { return exact(0.031 * x - 0.02 * y - 1.2); }),
      drawn<float>(kSize, [&](double y, double x) { return exact(0.013 * y - 0.047 * x + 2.4); }));
  offsets.down.fill({20, 5, 6, 40}, 1);
  offsets.across.fill({23, 20, 6, 50}, -2);
  offsets.across.fill({30, 20, 2, 50}, 0.5);
  std::mt19937 random(2);
  for (Image<float>* axis : {&offsets.down, &offsets.across}) {
    axis->edit({40, 0, 5, 83}, [&](float& value, Index, Index) {
      value = static_cast<float>(exact(std::uniform_real_distribution(-40.0, 40.0)(random)));
    });
  }
  offsets.down(50, 40) = NAN;
  offsets.down(50, 42) = -1e6;
  offsets.across(50, 44) = 3e38F;
  return offsets;
}

class ResampleKernels : public ResampleTest {
 protected:
  template <class T>
  void expect_twin(double tolerance, const LocalCarrier<double>& carrier = {},
                   Offsets<float> offsets = varied_offsets()) {
    Image<T> image = noise<T>({64, 80});
    image(24, 30) = NAN;
    image(10, 60) = INFINITY;
    constexpr double kRadians = 2 * std::numbers::pi;
    for (const KernelOptions& kernel : every_kernel()) {
      SCOPED_TRACE(name_of(kernel));
      ResampleOptions options{kernel, Offset{0.8, 0.9}, carrier.down};
      if (carrier.rate != 0)
        options.carriers = {{{{0, kRadians * carrier.across}, {}, {kRadians * carrier.rate / 2}}}};
      const Kernel down(kernel, 0.8);
      const Kernel across(kernel, 0.9);
      expect_pixels(
          resampled<T>(image.view(), kSize, offsets.warp(), options), tolerance, [&](Index row, Index col) {
            const Point at = offsets.source(row, col);
            return twin_sample(image, down, across, at,
                               {carrier.down + carrier.rate * at.row, carrier.rate, carrier.across});
          });
    }
  }
};
SUBPIX_TEST_ON(targets, ResampleKernels);

TEST_P(ResampleKernels, MatchTheTwinOnRealImages) {
  expect_twin<float>(3e-5);
  expect_twin<double>(2e-8);
}

TEST_P(ResampleKernels, MatchTheTwinOnComplexImages) {
  for (const LocalCarrier<double>& carrier : {LocalCarrier<double>{}, {0.3}, {-2.3, 0.0072, 0.21}}) {
    expect_twin<Complex64>(1e-4, carrier);
    expect_twin<Number>(2e-8, carrier);
  }
}

TEST_P(ResampleKernels, MatchTheTwinWhereRowsShareTheirSamples) {
  expect_twin<float>(3e-5, {}, gentle_offsets());
  for (const LocalCarrier<double>& carrier : {LocalCarrier<double>{}, {0.3}, {-2.3, 0.0072}})
    expect_twin<Complex64>(1e-4, carrier, gentle_offsets());
}

TEST_P(ResampleKernels, ReturnTheInputExactlyAtZeroOffset) {
  Image<Complex64> image(Scene({.size = {70, 150}, .doppler = 0.3, .doppler_rate = 0.0072}).reference());
  image(30, 30) = NAN;
  Image<double> real = noise<double>({9, 7});
  for (const KernelOptions& kernel : every_kernel()) {
    SCOPED_TRACE(name_of(kernel));
    expect_pixels(resampled(image, {}, {kernel}), 0, image);
    expect_pixels(resampled(real, {}, {kernel}), 0, real);
  }
  expect_pixels(resampled(image, {}, {.carriers = {{{{3e4}, {2}, {0.02}}}}}), 0, image);
}

TEST_P(ResampleKernels, TakeEverySampleTypeAndItsNoData) {
  const Kernel kernel({KernelType::bicubic});
  const Image<float> plain = drawn<float>(
      {20, 37}, [](double y, double x) { return y == 9 && x == 9 ? NAN : std::fmod(7 * y * x + y, 200); });
  const auto expected = [&](Index row, Index col) {
    return twin_sample(plain, kernel, kernel, {row + 0.25, col - 1.5});
  };
  const auto check = [&]<class Stored, class Out>(Stored /*type*/, Out /*type*/) {
    Image<Stored> image(plain.size);
    std::ranges::transform(plain.pixels, image.pixels.begin(), [](float value) {
      const auto byte = static_cast<std::uint8_t>(std::isnan(value) ? 255 : value);
      if constexpr (std::is_same_v<Stored, ComplexInt16>) {
        return Stored{byte, 0};
      } else {
        return Stored(byte);
      }
    });
    const ImageView view(image.pixels.data(), {image.size, sample_type_of<Stored>(), 255});
    expect_pixels(resampled<Out>(view, image.size, {{0.25, -1.5}}, {{KernelType::bicubic}, {}, 0}), 1e-4,
                  expected);
  };
  check(std::uint8_t{}, float{});
  check(std::uint16_t{}, float{});
  check(std::int16_t{}, float{});
  check(float{}, float{});
  check(double{}, double{});
  check(ComplexInt16{}, Complex64{});
  check(Number{}, Number{});
}

TEST_P(ResampleKernels, InterpolateALatticeAboutItsOwnPositions) {
  const Image<float> image = noise<float>({90, 1100});
  Offsets<float> lattice(noise<float>({3, 20}, 2), noise<float>({3, 20}, 3));
  Warp warp = lattice.warp({0.3, -7.6});
  warp.first = {15.5, 31};
  warp.step = {24, 55};
  const Kernel bilinear({KernelType::bilinear});
  const Kernel kernel;
  const Image<float> found = resampled(image, warp, {.bandwidth = Offset{0.8, 0.8}});
  expect_pixels(found, 5e-5, [&](Index row, Index col) {
    const Point at{std::clamp((row - 15.5) / 24, 0.0, 2.0), std::clamp((col - 31.0) / 55, 0.0, 19.0)};
    return twin_sample(image, kernel, kernel,
                       {row + 0.3 + twin_sample(lattice.down, bilinear, bilinear, at).real(),
                        col - 7.6 + twin_sample(lattice.across, bilinear, bilinear, at).real()});
  });
}

TEST_P(ResampleKernels, FlattenInDoublePrecision) {
  // Two UAVSAR bands, and offsets too large for single precision to keep their phase.
  const Flattening ranges{{13150.06, 1.6655, 0.24118}, {13100.3, 1.6656, 0.23926}};
  const Image<Complex64> image = noise<Complex64>({12, 9000});
  const Size size{12, 70};
  Offsets<double> offsets(Image<double>(size),
                          drawn<double>(size, [](double y, double x) { return 8000.1 + x / 77 + y / 7; }));
  const Kernel kernel;
  const ResampleOptions options{.bandwidth = Offset{0.8, 0.8}, .doppler = 0, .flattening = ranges};
  expect_pixels(
      resampled<Complex64>(image.view(), size, offsets.warp(), options), 5e-5, [&](Index row, Index col) {
        const Point at = offsets.source(row, col);
        const double first = ranges.reference.near + col * ranges.reference.spacing;
        const double second = ranges.secondary.near + at.col * ranges.secondary.spacing;
        return twin_sample(image, kernel, kernel, at) *
               turn(2 * (second / ranges.secondary.wavelength - first / ranges.reference.wavelength));
      });
}

}  // namespace
}  // namespace subpix::test
