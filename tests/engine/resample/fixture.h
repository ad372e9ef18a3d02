// What the resampling tests share, with the interpolator's slow twin in double precision.
#pragma once

#include <cmath>
#include <numbers>
#include <random>

#include "engine/backends.h"
#include "subpix/resample.h"
#include "support/images.h"

namespace subpix::test {

using Number = std::complex<double>;
inline constexpr Number kMissing{NAN, NAN};

inline Number turn(double cycles) {
  return std::polar(1.0, 2 * std::numbers::pi * std::remainder(cycles, 1));
}

/// The documented rule, tap by tap.
template <class T>
Number twin_sample(const Image<T>& image, const Kernel& down, const Kernel& across, Point at,
                   const LocalCarrier<double>& carrier = {}) {
  const auto taps_of = [](const Kernel& kernel, double position) {
    if (position == std::floor(position)) return std::vector<std::pair<Index, double>>{{position, 1}};
    const double first = std::floor(position + 1 - kernel.taps() / 2.0);
    std::vector<std::pair<Index, double>> taps(kernel.taps());
    for (int k = 0; k < kernel.taps(); ++k)
      taps[k] = {first + k, kernel.view<double>().weight(k, position + 1 - kernel.taps() / 2.0 - first)};
    return taps;
  };
  if (!(std::abs(at.row) + std::abs(at.col) < 1e9)) return kMissing;
  Number sum;
  const auto cols = taps_of(across, at.col);
  for (const auto& [row, row_weight] : taps_of(down, at.row)) {
    for (const auto& [col, col_weight] : cols) {
      if (row < 0 || col < 0 || row >= image.size.rows || col >= image.size.cols) return kMissing;
      const double y = static_cast<double>(row) - at.row;
      const double x = static_cast<double>(col) - at.col;
      sum += row_weight * col_weight * Number(image(row, col)) *
             turn(-y * (carrier.down + carrier.rate * y / 2) - x * carrier.across);
    }
  }
  return std::isfinite(std::abs(sum)) ? sum : kMissing;
}

template <class T>
Image<T> noise(Size size, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  Image<T> image(size);
  for (T& pixel : image.pixels) {
    const Number value{normal(random), normal(random)};
    if constexpr (std::is_floating_point_v<T>) {
      pixel = static_cast<T>(value.real());
    } else {
      pixel = T(value);
    }
  }
  return image;
}

/// An image whose pixels are value(row, col).
template <class T, class Value>
Image<T> drawn(Size size, Value value) {
  Image<T> image(size);
  image.edit(image.all(), [&](T& pixel, Index row, Index col) {
    pixel = static_cast<T>(value(static_cast<double>(row), static_cast<double>(col)));
  });
  return image;
}

/// Each pixel is within `tolerance` of expected(row, col), or missing in both parts where that is.
template <class T, class Expected>
void expect_pixels(const Image<T>& found, double tolerance, Expected expected) {
  for (Index k = 0; k < found.size.area(); ++k) {
    const Number a(found.pixels[k]);
    const Number b(expected(k / found.size.cols, k % found.size.cols));
    const bool missing = std::isnan(a.real()) && (std::is_floating_point_v<T> || std::isnan(a.imag()));
    if (std::isnan(b.real()) ? missing : std::abs(a - b) <= tolerance) continue;
    FAIL() << a << " is not " << b << " at " << k / found.size.cols << "," << k % found.size.cols;
  }
}

/// Error power over signal power, where `found` is not missing.
template <class T>
double error_db(const Image<T>& found, const Image<T>& truth) {
  double error = 0;
  double signal = 0;
  for (Index k = 0; k < found.size.area(); ++k) {
    if (std::isnan(std::abs(found.pixels[k]))) continue;
    error += std::norm(found.pixels[k] - truth.pixels[k]);
    signal += std::norm(truth.pixels[k]);
  }
  return 10 * std::log10(error / signal);
}

/// Offsets for each pixel.
template <class Real>
struct Offsets {
  Offsets(Image<Real> first, Image<Real> second) : down(std::move(first)), across(std::move(second)) {}
  explicit Offsets(const Scene& scene)
      : Offsets(Image<Real>(scene.truth_down()), Image<Real>(scene.truth_across())) {}

  [[nodiscard]] Warp warp(Offset shift = {}) {
    return {shift, &views[0].emplace(down.view()), &views[1].emplace(across.view())};
  }
  [[nodiscard]] Point source(Index row, Index col) const {
    return {static_cast<double>(row) + down(row, col), static_cast<double>(col) + across(row, col)};
  }

  Image<Real> down;
  Image<Real> across;
  std::optional<ImageView> views[2];
};

class ResampleTest : public BackendTest {
 protected:
  /// Leaves the run's summary in `summary`.
  template <class T>
  Image<T> resampled(const ImageSource& image, Size size, const Warp& warp,
                     const ResampleOptions& options = {}, const ResampleExtras& extras = {},
                     Index memory = 0) {
    Image<T> out(size, T(12345));
    summary = ResamplePlan(size, options, execution(0, memory))
                  .run(image, warp, OutputView(out.pixels.data(), size), extras);
    EXPECT_EQ(summary.missing, std::ranges::count_if(out.pixels, [](T value) { return value != value; }));
    return out;
  }

  template <class T>
  Image<T> resampled(const Image<T>& image, const Warp& warp, const ResampleOptions& options = {},
                     const ResampleExtras& extras = {}, Index memory = 0) {
    return resampled<T>(image.view(), image.size, warp, options, extras, memory);
  }

  ResampleSummary summary;
};

inline std::vector<KernelOptions> every_kernel() {
  using enum KernelType;
  return {{optimal}, {optimal, 5}, {optimal, 32}, {nearest}, {bilinear},
          {bicubic}, {spline},     {spline, 3},   {sinc},    {sinc, 7}};
}

inline std::string name_of(const KernelOptions& kernel) {
  return std::string(to_string(kernel.type)) + " " + std::to_string(kernel.taps);
}

}  // namespace subpix::test
