#include "offsets/survey/weighting.h"

#include <cmath>

namespace subpix::offsets::survey {
namespace {

Ring& ring_of(Rings& rings, dsp::Vector frequency) {
  // A stripe's line is three bins wide under the taper.
  const bool on_axis = lesser(std::fabs(frequency.down), std::fabs(frequency.across)) < 1.5F / kWeighedSide;
  return rings[on_axis ? 1 : 0][std::lrint(kWeighedSide * std::sqrt(dot(frequency, frequency)))];
}

/// The cross-spectrum of the images with `offset` undone.
Bins aligned(const Spectra& spectra, dsp::Vector offset, float sign) {
  const int side = spectra.side;
  Bins across(side);
  for (int x = 0; x < side; ++x) across[x] = std::polar(1.0F, kTwoPi * spectra.frequency(x) * offset.across);
  Bins out(side * side);
  for (int y = 0; y < side; ++y) {
    const std::complex<float> down = sign * std::polar(1.0F, kTwoPi * spectra.frequency(y) * offset.down);
    for (int x = 0; x < side; ++x) out[y * side + x] = spectra.cross(y * side + x) * (down * across[x]);
  }
  return out;
}

/// A Newton step toward the whitened peak of a band. An offset that is a tenth of a pixel out would pass for
/// noise.
dsp::Vector closer(const Spectra& spectra, const Layer& ground) {
  const Bins cross = aligned(spectra, ground.at, ground.sign);
  std::vector<float> weights(spectra.side);
  for (int k = 0; k < spectra.side; ++k) weights[k] = band_weight(ground.band, spectra.frequency(k));
  dsp::Vector slope{};
  dsp::Symmetric curvature{};
  for (int bin = 1; bin < std::ssize(cross); ++bin) {
    const dsp::Vector turn = kTwoPi * spectra.frequencies(bin);
    const float size = std::sqrt(std::norm(cross[bin]));
    const float weight = size > 0 ? weights[bin / spectra.side] * weights[bin % spectra.side] / size : 0;
    slope = slope - weight * cross[bin].imag() * turn;
    curvature = curvature + weight * cross[bin].real() * square(turn);
  }
  const dsp::Vector step = curvature.inverse() * slope;
  return curvature.positive() && longer(step) < 1 ? ground.at + step : ground.at;
}

/// The power that the filters pass at a ring, at an angle between the axes and the diagonal.
float ring_response(const Weighting& weighting, int ring) {
  const float radius = static_cast<float>(ring) / kWeighedSide;
  float blur = 1;
  float mean = 1;
  for (const float frequency : {lesser(0.92F * radius, 0.49F), 0.38F * radius}) {
    const float angle = kTwoPi / 2 * frequency;
    const auto width = static_cast<float>(2 * weighting.highpass + 1);
    blur *= std::pow(std::cos(angle), static_cast<float>(2 * weighting.smoothing));
    mean *= std::sin(width * angle) / (width * std::sin(angle));
  }
  const float gain = blur * (weighting.highpass > 0 ? 1 - mean : 1);
  return gain * gain;
}

}  // namespace

Rings aligned_rings(const Spectra& spectra, Layer ground, std::optional<dsp::Vector> white_pattern) {
  ground.at = closer(spectra, ground);
  const Bins cross = aligned(spectra, ground.at, ground.sign);
  float pattern = 0;
  if (white_pattern) {
    const Bins at_rest = aligned(spectra, *white_pattern, 1);
    float bins = 0;
    for (int bin = 0; bin < std::ssize(cross); ++bin) {
      if (longer(spectra.frequencies(bin)) < 0.4F) continue;
      pattern += at_rest[bin].real();
      bins += 1;
    }
    pattern = greater(pattern / bins, 0.0F);
  }
  Rings rings{};
  for (int bin = 1; bin < std::ssize(cross); ++bin) {
    Ring& ring = ring_of(rings, spectra.frequencies(bin));
    ring.shared += cross[bin].real() - pattern;
    ring.pull += cross[bin].imag() * cross[bin].imag() + pattern * pattern;
    ring.reference += std::norm(spectra.reference[bin]);
    ring.secondary += std::norm(spectra.secondary[bin]);
  }
  return rings;
}

Rings unaligned_rings(const Spectra& spectra) {
  constexpr float kCoherence = 0.9F;
  Rings rings{};
  for (int bin = 1; bin < spectra.side * spectra.side; ++bin) {
    Ring& ring = ring_of(rings, spectra.frequencies(bin));
    const float power = (std::norm(spectra.reference[bin]) + std::norm(spectra.secondary[bin])) / 2;
    ring = {ring.shared + kCoherence * power, 0, ring.reference + power, ring.secondary + power};
  }
  return rings;
}

Response response_of(const Weighting& weighting) {
  Response response{};
  for (int k = 1; k < kRings; ++k) response[0][k] = ring_response(weighting, k);
  if (!weighting.destripe) response[1] = response[0];
  return response;
}

float cost_of(const Rings& rings, const Response& response, Size window, bool aligned) {
  // Significance below which a better chance of finding the peak is worth some precision. It is well above
  // the threshold, since the windows are of all kinds and a patch is only one.
  constexpr float kAmple = 18;
  constexpr float kHighest = 0.95F;  // beyond this, a correlation says more of slopes than of detail

  Ring all;
  float curvature = 0;
  for (int k = 1; k < kRings; ++k) {
    const float turn = kTwoPi * static_cast<float>(k) / kWeighedSide;
    for (int axes = 0; axes < 2; ++axes) {
      const float weight = response[axes][k];
      const Ring& ring = rings[axes][k];
      all = {all.shared + weight * ring.shared, all.pull + weight * weight * turn * turn * ring.pull,
             all.reference + weight * ring.reference, all.secondary + weight * ring.secondary};
      curvature += weight * turn * turn / 2 * ring.shared;
    }
  }
  if (!(all.shared > 0 && curvature > 0)) return kInfinity;
  // As in independent_samples().
  const float samples = static_cast<float>(window.area()) * lesser(4 / kTwoPi * curvature / all.shared, 1.0F);
  const float correlation = lesser(all.shared / std::sqrt(all.reference * all.secondary), kHighest);
  const float doubt = kAmple / (std::atanh(correlation) * std::sqrt(samples));
  const float error = aligned ? std::sqrt(all.pull) / curvature : 0;
  // Pixels. Errors below this are the interpolator's, which no filter lowers.
  constexpr float kLeastError = 0.002F;
  return std::log(std::hypot(error, kLeastError)) + std::log1p(std::pow(doubt, 4.0F)) / 2;
}

}  // namespace subpix::offsets::survey
