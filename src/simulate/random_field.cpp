#include "simulate/random_field.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "simulate/convolve.h"
#include "simulate/hash.h"

namespace subpix::simulate {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr double kCutoff = 0.4;  // The edge of the spectrum, in cycles per pixel.
constexpr Index kTaps = RandomField::kTaps;
constexpr Index kTapsBefore = kTaps / 2 - 1;
constexpr Index kSplineTaps = 6;
constexpr Index kSplineTapsBefore = 2;

/// A complex Gaussian of unit power, by Box and Muller's method.
std::complex<float> gaussian(std::uint64_t bits) {
  constexpr float kUnit = 0x1p-24F;
  const float radius = std::sqrt(-std::log(static_cast<float>((bits >> 40U) + 1) * kUnit));
  const float angle = static_cast<float>(bits & 0xffffffU) * kUnit * static_cast<float>(2 * kPi);
  return {radius * std::cos(angle), radius * std::sin(angle)};
}

/// The weights of six knots, for a point `t` of the way from the third to the fourth.
std::array<float, kSplineTaps> spline_weights(float t) {
  const auto outer = [](float x) { return x * x * x * x * x * (1.F / 120); };
  const auto middle = [](float x) {
    return (1 + x * (5 + x * (10 + x * (10 + x * (5 - 5 * x))))) * (1.F / 120);
  };
  const auto inner = [](float x) { return (66 + x * x * (-60 + x * x * (30 - 10 * x))) * (1.F / 120); };
  return {outer(1 - t), middle(1 - t), inner(t), inner(1 - t), middle(t), outer(t)};
}

/// The filter at `x` pixels, unscaled: the pattern's spectrum divided by the spline's, under a Hann window.
double filter_at(Pattern pattern, double x) {
  if (std::abs(x) >= kTaps / 2) return 0;
  constexpr int kSteps = 256;
  double sum = 0;
  for (int k = 0; k < kSteps; ++k) {
    const double f = (k + 0.5) * kCutoff / kSteps;
    const double wanted = pattern == Pattern::speckle ? 1 : std::exp(-2 * kPi * kPi * f * f);
    const double spline = std::pow(std::sin(kPi * f / 2) / (kPi * f / 2), kSplineTaps);
    sum += wanted / spline * std::cos(2 * kPi * f * x);
  }
  return sum * std::pow(std::cos(kPi * x / kTaps), 2);
}

/// Returns both phases of the filter, scaled so that filter and spline together keep the noise's power.
std::array<RandomField::Taps, 2> design_filter(Pattern pattern) {
  const auto weights = spline_weights(0);
  double power = 0;
  for (Index x = -kTaps / 2; x <= kTaps / 2; ++x) {
    double response = 0;
    for (Index k = 0; k < kSplineTaps; ++k) {
      response += weights[k] * filter_at(pattern, static_cast<double>(2 * x + k - kSplineTapsBefore) / 2);
    }
    power += response * response;
  }
  std::array<RandomField::Taps, 2> filter{};
  for (Index phase = 0; phase < 2; ++phase) {
    for (Index k = 0; k < kTaps; ++k) {
      const double x = static_cast<double>(phase + 2 * (kTapsBefore - k)) / 2;
      filter[phase][k] = static_cast<float>(filter_at(pattern, x) / std::sqrt(power));
    }
  }
  return filter;
}

/// The pixels whose knots, two each way, the spline needs for these points. Its width is whole chunks.
Rect support(std::span<const Point> points) {
  Point low = points.front();
  Point high = low;
  for (const Point& point : points) {
    low = {std::min(low.row, point.row), std::min(low.col, point.col)};
    high = {std::max(high.row, point.row), std::max(high.col, point.col)};
  }
  const auto first = [](double x) { return static_cast<Index>(std::floor(x)) - 1; };
  const auto end = [](double x) { return static_cast<Index>(std::floor(x)) + 3; };
  return {first(low.row), first(low.col), end(high.row) - first(low.row),
          whole_chunks(end(high.col) - first(low.col))};
}

template <Index kChannels>
void evaluate_spline(const float* knots, const Rect& area, std::span<const Point> points, float* out) {
  const Index stride = 2 * area.cols * kChannels;
  for (const Point& point : points) {
    const double row = std::floor(2 * point.row);
    const double col = std::floor(2 * point.col);
    const auto down = spline_weights(static_cast<float>(2 * point.row - row));
    const auto across = spline_weights(static_cast<float>(2 * point.col - col));
    const float* corner = knots + (static_cast<Index>(row) - 2 * area.row - kSplineTapsBefore) * stride +
                          (static_cast<Index>(col) - 2 * area.col - kSplineTapsBefore) * kChannels;

    std::array<float, kSplineTaps * kChannels> line{};
    for (Index y = 0; y < kSplineTaps; ++y) {
      for (Index i = 0; i < kSplineTaps * kChannels; ++i) line[i] += down[y] * corner[y * stride + i];
    }
    for (Index channel = 0; channel < kChannels; ++channel) {
      float sum = 0;
      for (Index x = 0; x < kSplineTaps; ++x) sum += across[x] * line[x * kChannels + channel];
      *out++ = sum;
    }
  }
}

}  // namespace

RandomField::RandomField(Pattern pattern, std::uint64_t seed, double coherence)
    : channels_(pattern == Pattern::speckle ? 2 : 1),
      filter_(design_filter(pattern)),
      shared_key_(hash(seed, 1)),
      own_key_(hash(seed, 2)),
      shared_weight_(static_cast<float>(coherence)),
      own_weight_(static_cast<float>(std::sqrt(1 - coherence * coherence))) {}

void RandomField::fill_noise(Pixel first, Index count, float* out) const {
  const std::uint64_t shared_row = hash(shared_key_, first.row);
  const std::uint64_t own_row = hash(own_key_, first.row);
  for (Index col = first.col; col < first.col + count; ++col) {
    std::complex<float> noise = shared_weight_ * gaussian(hash(shared_row, col));
    if (own_weight_ != 0) noise += own_weight_ * gaussian(hash(own_row, col));
    if (channels_ == 2) {
      *out++ = noise.real();
      *out++ = noise.imag();
    } else {
      *out++ = noise.real() + noise.imag();
    }
  }
}

void RandomField::sample(std::span<const Point> points, float* out) const {
  if (points.empty()) return;
  const Rect area = support(points);
  const Index width = area.cols * channels_;
  const Index stride = 2 * width;

  // The first pass runs along the rows, and interleaves the two phases.
  std::vector<float> noise((area.cols + kTaps) * channels_);
  std::vector<float> filtered(width);
  std::vector<float> rows((area.rows + kTaps) * stride);
  for (Index y = 0; y < area.rows + kTaps; ++y) {
    fill_noise({area.row + y - kTapsBefore, area.col - kTapsBefore}, area.cols + kTaps, noise.data());
    for (Index phase = 0; phase < 2; ++phase) {
      convolve(noise.data(), channels_, filter_[phase], width, filtered.data());
      for (Index channel = 0; channel < channels_; ++channel) {
        float* row = &rows[y * stride + phase * channels_ + channel];
        for (Index x = 0; x < width; x += channels_) row[2 * x] = filtered[x + channel];
      }
    }
  }

  // The second pass runs down the columns.
  std::vector<float> knots(2 * area.rows * stride);
  for (Index y = 0; y < 2 * area.rows; ++y) {
    convolve(&rows[y / 2 * stride], stride, filter_[y % 2], stride, &knots[y * stride]);
  }

  if (channels_ == 2) {
    evaluate_spline<2>(knots.data(), area, points, out);
  } else {
    evaluate_spline<1>(knots.data(), area, points, out);
  }
}

}  // namespace subpix::simulate
