#include "offsets/survey/spectrum.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "dsp/cpu/spectrum.h"

namespace subpix::offsets::survey {
namespace {

/// Tukey's window.
std::vector<float> taper(Index length, float tapered, float offset) {
  std::vector<float> weights(length);
  for (Index k = 0; k < length; ++k) {
    const float at = (static_cast<float>(k) + 0.5F - offset) / static_cast<float>(length);
    const float from_edge = std::min(at, 1 - at);
    weights[k] = 0.5F - 0.5F * std::cos(kTwoPi * std::min(from_edge / tapered, 0.5F));
  }
  return weights;
}

/// Weights that are 0 in the gaps, and rise smoothly to 1 away from them.
Pixels fade(const Pixels& image) {
  Pixels present = image;
  for (float& value : present.values) value = std::isnan(value) ? 0 : 1;
  if (std::ranges::count(present.values, 0.0F) == 0) return present;
  Matching blur;
  blur.prefilters = {.steps = {Prefilter::smooth}, .count = 1, .smoothing = 32};
  Pixels faded = filtered(present, blur, false);
  for (std::size_t k = 0; k < faded.values.size(); ++k)
    faded.values[k] = present.values[k] * std::pow(std::max(2 * faded.values[k] - 1, 0.0F), 3.0F);
  return faded;
}

struct Prepared {
  std::vector<float> samples;
  dsp::Vector slope_power;  ///< As in Spectra, but for samples.
};

Prepared prepared(const Pixels& image, float tapered, dsp::Vector offset) {
  const std::vector<float> down = taper(image.size.rows, tapered, offset.down);
  const std::vector<float> across = taper(image.size.cols, tapered, offset.across);
  std::vector<float> out = fade(image).values;
  const auto [rows, cols] = image.size;
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  Eigen::Vector3d target = Eigen::Vector3d::Zero();
  double square_weights = 0;
  for (Index y = 0; y < rows; ++y) {
    // These sum the row's weights, and its weighted values, times the powers of the column.
    double weights[3]{};
    double values[2]{};
    for (Index x = 0; x < cols; ++x) {
      const double weight = out[y * cols + x] *= down[y] * across[x];
      if (weight == 0) continue;
      const auto col = static_cast<double>(x);
      const double value = weight * image.at(y, x);
      weights[0] += weight;
      weights[1] += weight * col;
      weights[2] += weight * col * col;
      values[0] += value;
      values[1] += value * col;
      square_weights += weight * weight;
    }
    const auto row = static_cast<double>(y);
    normal += Eigen::Matrix3d{{weights[0], row * weights[0], weights[1]},
                              {row * weights[0], row * row * weights[0], row * weights[1]},
                              {weights[1], row * weights[1], weights[2]}};
    target += Eigen::Vector3d(values[0], row * values[0], values[1]);
  }
  const Eigen::Vector3d plane = normal.ldlt().solve(target);
  double squares = 0;
  for (Index y = 0; y < rows; ++y) {
    const double level = plane[0] + plane[1] * static_cast<double>(y);
    for (Index x = 0; x < cols; ++x) {
      float& sample = out[y * cols + x];
      if (sample != 0)
        sample *= static_cast<float>(image.at(y, x) - level - plane[2] * static_cast<double>(x));
      squares += static_cast<double>(sample) * sample;
    }
  }
  const double scale = squares > 0 ? 1 / std::sqrt(squares) : 0;
  for (float& value : out) value = static_cast<float>(value * scale);
  const auto power = [&](double slope) {
    return static_cast<float>(square_weights * std::pow(scale * slope, 2));
  };
  return {std::move(out), {power(plane[1]), power(plane[2])}};
}

}  // namespace

Spectra spectra_of(const Pixels& reference, const Pixels& secondary, int side, float tapered,
                   dsp::Vector offset) {
  // One transform takes both images, as its real and imaginary parts.
  const auto [first, slope_power] = prepared(reference, tapered, {});
  const std::vector<float> second = prepared(secondary, tapered, offset).samples;
  const auto [rows, cols] = reference.size;
  Bins both(side * side);
  for (Index y = 0; y < rows; ++y) {
    for (Index x = 0; x < cols; ++x) both[y * side + x] = {first[y * cols + x], second[y * cols + x]};
  }
  dsp::cpu::transform_square(both, side, true);
  Spectra out{side, Bins(both.size()), Bins(both.size()), static_cast<float>(side * side) * slope_power};
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const std::complex<float> own = both[y * side + x];
      const std::complex<float> mirror =
          std::conj(both[(y > 0 ? side - y : 0) * side + (x > 0 ? side - x : 0)]);
      out.reference[y * side + x] = 0.5F * (own + mirror);
      out.secondary[y * side + x] = 0.5F * std::complex<float>((own - mirror).imag(), (mirror - own).real());
    }
  }
  return out;
}

}  // namespace subpix::offsets::survey
