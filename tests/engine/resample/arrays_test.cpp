// Sampling at points, the header's value types, and oversampling.
#include <fstream>

#include "engine/resample/fixture.h"
#include "subpix/error.h"

namespace subpix::test {
namespace {

class ResampleArrays : public BackendTest {
 protected:
  template <class T>
  static Image<T> sampled(const Image<T>& image, const Kernel& kernel, const std::vector<Point>& points,
                          const LocalCarrier<double>& carrier = {}) {
    Image<T> out({1, std::ssize(points)});
    sample(image.samples(), kernel, points, out.pixels.data(), carrier, Memory::host, execution());
    return out;
  }

  /// The image holds `count` of them, one below another.
  template <class T>
  static Image<T> oversampled(const Image<T>& image, Index count, int factor, const Kernel* kernel) {
    Image<T> out({image.size.rows * factor, image.size.cols * factor});
    const Batch<T> batch{image.pixels.data(), {image.size.rows / count, image.size.cols}, count};
    if (kernel != nullptr) {
      oversample(batch, factor, *kernel, out.pixels.data(), Memory::host, execution());
    } else {
      oversample_by_fft(batch, factor, out.pixels.data(), Memory::host, execution());
    }
    return out;
  }
};
SUBPIX_TEST_ON(targets, ResampleArrays);

template <class Check>
void for_each_type(Check check) {
  check(float{}, 5e-5);
  check(double{}, 1e-10);
  check(Complex64{}, 5e-5);
  check(Number{}, 1e-10);
}

std::vector<Point> scattered(int count) {
  std::mt19937 random(1);
  const auto position = [&] { return static_cast<double>(random() % (50 * 64)) / 64 - 3; };
  std::vector<Point> points{{NAN, 5}, {1e300, 5}, {20, 20}};
  while (std::ssize(points) < count) points.push_back({position(), position()});
  return points;
}

TEST_P(ResampleArrays, PointsMatchTheTwin) {
  const std::vector<Point> points = scattered(300);
  for_each_type([&]<class T>(T /*type*/, double tolerance) {
    Image<T> image = noise<T>({40, 45});
    image(3, 3) = NAN;
    const auto carrier =
        std::is_floating_point_v<T> ? LocalCarrier<double>{} : LocalCarrier<double>{0.3, 0.007, -0.2};
    for (const KernelOptions& options : every_kernel()) {
      SCOPED_TRACE(name_of(options));
      const Kernel kernel(options);
      expect_pixels(sampled(image, kernel, points, carrier), tolerance, [&](Index /*row*/, Index k) {
        return twin_sample(image, kernel, kernel, points[k], carrier);
      });
    }
  });
}

TEST_P(ResampleArrays, EveryKernelFollowsTheEdgeRuleOnARamp) {
  const Image<double> ramp = drawn<double>({6, 6}, [](double y, double x) { return 10 * y + x; });
  const std::vector<Point> points{{2, -0.6}, {2, -0.4}, {2, 0}, {2, 5}, {2, 5.6}, {-0.4, 5.4}};
  for (const KernelOptions& options : every_kernel()) {
    SCOPED_TRACE(name_of(options));
    const bool nearest = options.type == KernelType::nearest;
    const double expected[]{NAN, nearest ? 20 : NAN, 20, 25, NAN, nearest ? 5 : NAN};
    expect_pixels(sampled(ramp, Kernel(options), points), 0,
                  [&](Index /*row*/, Index k) { return expected[k]; });
  }
}

TEST_P(ResampleArrays, MeetIsce3sInterpolatorTest) {
  std::ifstream table(SUBPIX_DATA "/pairs/isce3-interpolator/data.txt");
  if (!table) GTEST_SKIP() << "no real data";
  // The 41 x 41 samples get a margin, so that the short kernels are judged on every point.
  constexpr double kMargin = 3;
  const auto coordinate = [](double index) { return -5.01 + 0.25 * (index - kMargin); };
  const Image<double> image = drawn<double>({47, 47}, [&](double y, double x) {
    return std::sin(std::pow(coordinate(y), 2) + std::pow(coordinate(x), 2));
  });
  std::vector<Point> points;
  std::vector<std::array<double, 6>> rows;
  for (std::array<double, 6> r{}; table >> r[0] >> r[1] >> r[2] >> r[3] >> r[4] >> r[5]; rows.push_back(r))
    points.push_back({(r[1] + 5.01) / 0.25 + kMargin, (r[0] + 5.01) / 0.25 + kMargin});
  ASSERT_EQ(rows.size(), 200);

  expect_pixels(sampled(image, Kernel({KernelType::bilinear}), points), 1e-8,
                [&](Index, Index k) { return rows[k][2]; });
  using enum KernelType;
  for (const auto& [type, limit] :
       {std::pair{bilinear, 0.07}, {bicubic, 0.058}, {spline, 0.058}, {sinc, 3e-4}, {optimal, 3e-4}}) {
    const Image<double> found = sampled(image, Kernel({type}, estimate_bandwidth(image.view()).down), points);
    double squares = 0;
    double count = 0;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const auto [low, high] = std::minmax(points[k].row, points[k].col);
      if (limit < 1e-3 && (low < 3 + kMargin || high > 36 + kMargin)) continue;
      squares += std::pow(found.pixels[k] - rows[k][5], 2);
      ++count;
    }
    EXPECT_LT(squares / count, limit) << to_string(type);
  }
}

TEST_P(ResampleArrays, OversamplingByKernelMatchesTheTwin) {
  for_each_type([&]<class T>(T /*type*/, double tolerance) {
    Image<T> images[]{noise<T>({13, 21}, 1), noise<T>({13, 21}, 2)};
    images[1](6, 6) = NAN;
    const Image<T> both = drawn<T>(
        {26, 21}, [&](double y, double x) { return images[y < 13 ? 0 : 1](static_cast<Index>(y) % 13, x); });
    for (const KernelType type : {KernelType::optimal, KernelType::nearest, KernelType::bilinear}) {
      const Kernel kernel({type});
      expect_pixels(oversampled(both, 2, 3, &kernel), tolerance, [&](Index row, Index col) {
        return twin_sample(images[row / 39], kernel, kernel, {row % 39 / 3.0, col / 3.0});
      });
    }
  });
}

TEST_P(ResampleArrays, OversamplingByFftIsExactForPeriodicImagesOfAnySize) {
  for_each_type([&]<class T>(T /*type*/, double tolerance) {
    for (const auto& [size, factor] :
         {std::pair{Size{16, 30}, 2}, {Size{13, 22}, 3}, {Size{1, 7}, 4}, {Size{6, 5}, 1}}) {
      // Three images, each of a wave and of the highest frequency that its size holds.
      const auto scene = [size = size](double y, double x) {
        const double image = std::floor(y / static_cast<double>(size.rows));
        const auto highest = [](double at, Index length) { return turn(at * (length / 2) / length).real(); };
        const Number value = (image + 1) * turn(y * (size.rows / 3) / size.rows - x * 2 / size.cols) +
                             highest(y, size.rows) * highest(x, size.cols);
        if constexpr (std::is_floating_point_v<T>) {
          return value.real();
        } else {
          return value;
        }
      };
      expect_pixels(
          oversampled(drawn<T>({3 * size.rows, size.cols}, scene), 3, factor, nullptr), tolerance,
          [&, factor = factor](double row, double col) { return scene(row / factor, col / factor); });
    }
  });
}

TEST(ValueTypes, AgreeWithTheDesignedKernels) {
  const Image<Complex64> image = noise<Complex64>({40, 45});
  const std::vector<Point> points = scattered(200);
  const auto check = [&](auto own, KernelType type) {
    const Kernel kernel({type});
    expect_pixels(drawn<Complex64>({1, 200},
                                   [&](double, double k) {
                                     return interpolate(image.samples(), own, points[k].row, points[k].col);
                                   }),
                  1e-5, [&](Index, Index k) { return twin_sample(image, kernel, kernel, points[k]); });
  };
  check(Nearest<float>{}, KernelType::nearest);
  check(Bilinear<float>{}, KernelType::bilinear);
  check(Bicubic<float>{}, KernelType::bicubic);
}

TEST(DeviceArrays, AreSampledWhereTheyLie) {
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  const Image<float> image = noise<float>({40, 45});
  const std::vector<Point> points = scattered(100);
  const Kernel kernel;
  const DeviceCopy pixels(image.view());
  const DeviceCopy places(ImageView(&points[0].row, {100, 2}));
  const DeviceCopy values(Image<float>({1, 100}).view());
  const DeviceCopy large(Image<float>({80, 90}).view());
  const auto* data = static_cast<const float*>(pixels.data());
  sample(Samples<float>{data, 40, 45, 45}, kernel, {static_cast<const Point*>(places.data()), 100},
         static_cast<float*>(values.data()), {}, Memory::device);
  expect_pixels(Image<float>(values.view()), 2e-5,
                [&](Index, Index k) { return twin_sample(image, kernel, kernel, points[k]); });
  oversample(Batch<float>{data, image.size}, 2, kernel, static_cast<float*>(large.data()), Memory::device);
  expect_pixels(Image<float>(large.view()), 2e-5, [&](double row, double col) {
    return twin_sample(image, kernel, kernel, {row / 2, col / 2});
  });
  std::vector<float> host(7200);
  EXPECT_THROW(oversample_by_fft(Batch<float>{data, image.size}, 2, host.data(), Memory::device), InputError);
}

}  // namespace
}  // namespace subpix::test
