#include "offsets/survey/spectrum.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/FFT>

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
  const auto each_weighted = [&](auto visit) {
    for (Index y = 0, k = 0; y < image.size.rows; ++y) {
      for (Index x = 0; x < image.size.cols; ++x, ++k) {
        if (out[k] > 0)
          visit(Eigen::Vector3d(1, static_cast<double>(y), static_cast<double>(x)), image.values[k], out[k],
                down[y] * across[x]);
      }
    }
  };
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  Eigen::Vector3d target = Eigen::Vector3d::Zero();
  double square_weights = 0;
  each_weighted([&](const Eigen::Vector3d& terms, double value, double faded, double tapered_by) {
    const double weight = faded * tapered_by;
    normal += weight * terms * terms.transpose();
    target += weight * value * terms;
    square_weights += weight * weight;
  });
  const Eigen::Vector3d plane = normal.ldlt().solve(target);
  double squares = 0;
  each_weighted([&](const Eigen::Vector3d& terms, double value, float& sample, float tapered_by) {
    sample *= tapered_by * static_cast<float>(value - plane.dot(terms));
    squares += static_cast<double>(sample) * sample;
  });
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
  transform(both, side, true);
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

void transform(Bins& bins, int side, bool forward) {
  Eigen::FFT<float> fft;
  fft.SetFlag(Eigen::FFT<float>::Unscaled);
  Bins line(side);
  Bins turned(bins.size());
  for (int pass = 0; pass < 2; ++pass) {
    for (int y = 0; y < side; ++y) {
      if (forward) {
        fft.fwd(line.data(), &bins[y * side], side);
      } else {
        fft.inv(line.data(), &bins[y * side], side);
      }
      for (int x = 0; x < side; ++x) turned[x * side + y] = line[x];
    }
    bins.swap(turned);
  }
}

}  // namespace subpix::offsets::survey
