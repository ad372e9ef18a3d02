#include "lapped/filters.h"

#include <numbers>

namespace subpix::lapped {
namespace {

using std::numbers::pi;

template <class Value>
Weights tabulate(Value value) {
  Weights weights{};
  for (int k = 0; k < 8; ++k) {
    for (int lane = 0; lane < kTileSide; ++lane) weights.at[k][lane] = static_cast<float>(value(k, lane));
  }
  return weights;
}

Weights normalised(const Weights& weights) {
  double sum = 0;
  for (const auto& row : weights.at) {
    for (const float weight : row) sum += weight;
  }
  return tabulate([&](int k, int lane) { return weights.at[k][lane] / sum; });
}

double square_frequency(int k, int lane) {
  return std::pow(frequency(k), 2) + std::pow(frequency(lane), 2);
}

/// The response of the taps [1 4 6 4 1] / 16, with the windows' taper undone.
double low_pass(double w) {
  return (6 + 8 * std::cos(w) / std::cos(pi / 16) + 2 * std::cos(2 * w) / std::cos(pi / 8)) / 16;
}

/// A mosaic is its luminance, plus colour differences on carriers at the three corners of the spectrum
/// (Alleysson, Susstrunk and Herault, 2005). This passes the luminance.
double notch(int k, int lane) {
  const double x = frequency(k);
  const double y = frequency(lane);
  const double far_x = low_pass(pi - x);
  const double far_y = low_pass(pi - y);
  return 1 - far_x * low_pass(y) - low_pass(x) * far_y - far_x * far_y;
}

}  // namespace

double frequency(int lane) {
  return (lane < 8 ? lane + 0.5 : 7.5 - lane) * pi / 8;
}

Weights correlation_weights(Passband band) {
  // Weights are relative to the lowest bins that count, so that no width of Gaussian leaves only zeros.
  const double lowest = square_frequency(band.keep_mean ? 0 : 1, 0);
  return normalised(tabulate([&](int k, int lane) {
    if (holds_mean(k, lane) && !band.keep_mean) return 0.0;
    return std::exp(-band.sigma * band.sigma * (square_frequency(k, lane) - lowest) / 2) *
           (band.mosaic ? std::pow(notch(k, lane), 4) : 1);
  }));
}

TileSpectrum phase_ramp(Offset shift) {
  TileSpectrum ramp{};
  for (int k = 0; k < 8; ++k) {
    for (int lane = 0; lane < kTileSide; ++lane) {
      const double angle = frequency(lane) * shift.down + frequency(k) * shift.across;
      ramp.real[k][lane] = static_cast<float>(std::cos(angle));
      ramp.imag[k][lane] = static_cast<float>(std::sin(angle));
    }
  }
  return ramp;
}

TileSpectrum surface_filter(Passband band) {
  constexpr float kInverseDivides = 32;
  const Weights weights = correlation_weights(band);
  TileSpectrum filter = phase_ramp({-3.5, -3.5});
  for (int k = 0; k < 8; ++k) {
    for (int lane = 0; lane < kTileSide; ++lane) {
      filter.real[k][lane] *= kInverseDivides * weights.at[k][lane];
      filter.imag[k][lane] *= kInverseDivides * weights.at[k][lane];
    }
  }
  return filter;
}

Weights texture_filter(bool mosaic) {
  return tabulate([&](int k, int lane) {
    const double square = square_frequency(k, lane);
    return holds_mean(k, lane) ? 0 : square / (square + 1) * (mosaic ? std::pow(notch(k, lane), 2) : 1);
  });
}

Weights centre_focus() {
  constexpr double kSigma = 1.5;  // The width of the Gaussian, in pixels.
  return normalised(tabulate([](int y, int x) {
    return std::exp(-(std::pow(y - 3.5, 2) + std::pow(x - 7.5, 2)) / (2 * kSigma * kSigma));
  }));
}

Demosaic demosaic_filters() {
  const auto smooth = [](int k, int lane) { return low_pass(frequency(k)) * low_pass(frequency(lane)); };
  return {tabulate(smooth), tabulate([&](int k, int lane) { return notch(k, lane) - smooth(k, lane); })};
}

}  // namespace subpix::lapped
