#include "offsets/survey/weighting.h"

#include <cmath>
#include <numeric>

namespace subpix::offsets::survey {
namespace {

Ring& ring_of(Rings& rings, dsp::Vector frequency) {
  // A stripe's line is three bins wide under the taper.
  const bool on_axis = lesser(std::fabs(frequency.down), std::fabs(frequency.across)) < 1.5F / kWeighedSide;
  return rings.rings[on_axis ? 1 : 0][std::lrint(kWeighedSide * std::sqrt(dot(frequency, frequency)))];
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

Rings aligned_rings(const Spectra& spectra, const Layer& ground, std::optional<dsp::Vector> white_pattern) {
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
  constexpr float kSameLag = 0.05F;  // pixels
  const float apart = white_pattern ? longer(*white_pattern - ground.at) : 0;
  Rings rings{.slope_power = spectra.slope_power, .pattern = apart > kSameLag ? pattern : 0};
  // Further from rest, a pattern's own pulls show it to be noise.
  if (apart >= 1) pattern = 0;
  for (int bin = 1; bin < std::ssize(cross); ++bin) {
    Ring& ring = ring_of(rings, spectra.frequencies(bin));
    const dsp::Vector turn = kTwoPi * spectra.frequencies(bin);
    const float real = cross[bin].real() - pattern;
    const float imag = cross[bin].imag();
    ring.bins += 1;
    ring.shared += real;
    ring.pull += imag * imag + pattern * pattern;
    ring.slope = ring.slope + imag * turn;
    ring.curvature = ring.curvature + real * square(turn);
    ring.pull_slope = ring.pull_slope + imag * real * turn;
    ring.pull_curvature = ring.pull_curvature + real * real * square(turn);
    ring.reference += std::norm(spectra.reference[bin]);
    ring.secondary += std::norm(spectra.secondary[bin]);
  }
  return rings;
}

Rings unaligned_rings(const Spectra& spectra) {
  // At most this share of a ring's power is noise, since texture may itself be white.
  constexpr float kMostNoise = 0.99F;
  // By chance, a ring of noise alone has up to about this many times the power that the corners show.
  constexpr float kChanceExcess = 1.3F;

  Rings rings{.slope_power = spectra.slope_power};
  Ring corners;
  for (int bin = 1; bin < spectra.side * spectra.side; ++bin) {
    const dsp::Vector frequency = spectra.frequencies(bin);
    const float power = (std::norm(spectra.reference[bin]) + std::norm(spectra.secondary[bin])) / 2;
    for (Ring* ring : {&ring_of(rings, frequency), dot(frequency, frequency) > 0.25F ? &corners : nullptr}) {
      if (ring == nullptr) continue;
      ring->bins += 1;
      ring->reference = ring->secondary += power;
      ring->curvature = ring->curvature + power * square(kTwoPi * frequency);
    }
  }
  for (auto& half : rings.rings) {
    for (Ring& ring : half) {
      if (!(ring.reference > 0)) continue;
      const float noise = kChanceExcess * corners.reference / corners.bins * ring.bins;
      const float signal = 1 - lesser(noise / ring.reference, kMostNoise);
      ring.shared = signal * ring.reference;
      ring.curvature = signal * ring.curvature;
      ring.pull = (1 - signal * signal) * ring.reference * ring.reference / (2 * ring.bins);
    }
  }
  return rings;
}

float evenness_of(const Pixels& image) {
  const auto [rows, cols] = image.size;
  std::array<double, kParts> parts{};
  for (Index y = 0; y + 2 < rows; ++y) {
    for (Index x = 0; x + 2 < cols; ++x) {
      const double down = image.at(y + 2, x + 1) - image.at(y, x + 1);
      const double across = image.at(y + 1, x + 2) - image.at(y + 1, x);
      if (const double detail = down * down + across * across; detail > 0)
        parts[y * kPartsPerSide / (rows - 2) * kPartsPerSide + x * kPartsPerSide / (cols - 2)] += detail;
    }
  }
  const double sum = std::reduce(parts.begin(), parts.end());
  return sum > 0
             ? static_cast<float>(sum * sum /
                                  std::inner_product(parts.begin(), parts.end(), parts.begin(), 0.0) / kParts)
             : 1;
}

Response response_of(const Weighting& weighting) {
  Response response{};
  for (int k = 1; k < kRings; ++k) response[0][k] = ring_response(weighting, k);
  response[0][0] = weighting.highpass > 0 ? 0 : 1;
  if (!weighting.destripe) response[1] = response[0];
  return response;
}

float cost_of(const Rings& rings, const Response& response, Size window) {
  // Below this significance, a better chance of finding the peak is worth some precision. It is well above
  // the threshold, since the windows are of all kinds and a patch is only one.
  constexpr float kAmple = 18;
  constexpr float kHighest = 0.995F;     // Beyond this, a correlation says more of slopes than of detail.
  constexpr float kFarthest = 2;         // A peak that lies more pixels from the ground's is another layer's.
  constexpr float kLeastError = 0.003F;  // No filter is worth a gain of fewer pixels than this.
  // This many pixels count under a Hann window.
  constexpr float kTaperedPixels = 0.265F * kWeighedSide * kWeighedSide;
  constexpr float kTaperGain = 3.8F;  // A Hann window correlates neighbouring bins by this factor.
  // Over all directions and fractions, folded power pulls by this share of the most that it could.
  constexpr float kAliasBias = 0.1F;

  // A pattern whose peak is as sharp as the ground's pulls by this many pixels.
  constexpr float kPatternBias = 0.5F;

  // A slope is shared by both images, and says nothing of where they lie.
  Ring all;
  all.reference = all.secondary = all.shared =
      response[1][0] / 12 *
      (rings.slope_power.down * static_cast<float>(window.rows * window.rows) +
       rings.slope_power.across * static_cast<float>(window.cols * window.cols));
  float aliased = 0;
  float drawn = 0;
  const Ring& limit = rings.rings[0][kWeighedSide / 2 - 1];
  const float at_limit = limit.bins > 0 ? greater(limit.shared / limit.bins, 0.0F) : 0;
  for (int k = 1; k < kRings; ++k) {
    const float turn = kTwoPi * static_cast<float>(k) / kWeighedSide;
    for (int axes = 0; axes < 2; ++axes) {
      const Ring& ring = rings.rings[axes][k];
      const float weight = response[axes][k];
      const float pull_weight = weight * weight * turn * turn;
      all.reference += weight * ring.reference;
      all.secondary += weight * ring.secondary;
      all.shared += weight * ring.shared;
      all.slope = all.slope + weight * ring.slope;
      all.curvature = all.curvature + weight * ring.curvature;
      all.pull += pull_weight * ring.pull;
      all.pull_slope = all.pull_slope + pull_weight * ring.pull_slope;
      all.pull_curvature = all.pull_curvature + pull_weight * ring.pull_curvature;
      drawn += weight * turn * turn / 2 * ring.bins * rings.pattern;
      // The spectrum goes on falling beyond the sampling limit as it did before it, and that part folds back.
      const float folded = at_limit * ring.bins;
      if (ring.shared > 0) aliased += weight * turn * lesser(folded * folded / ring.shared, ring.shared);
    }
  }
  if (!(all.shared > 0 && all.curvature.positive())) return kInfinity;
  const float curvature = std::sqrt(all.curvature.determinant());
  const auto pixels = static_cast<float>(window.area());

  const dsp::Vector move = -1 * (all.curvature.inverse() * all.slope);
  const float moved_pull = all.pull + 2 * dot(move, all.pull_slope) + dot(move, all.pull_curvature * move);
  const float pull = longer(move) < kFarthest ? greater(moved_pull, 0.0F) : all.pull;
  // Aliasing draws every window the same way, so no one patch shows it as a pull.
  const float bias = (kAliasBias * aliased + kPatternBias * drawn) / curvature;
  const float variance = kLeastError * kLeastError +
                         kTaperGain * pull / (curvature * curvature) * kTaperedPixels / pixels + bias * bias;
  // The samples are counted as in independent_samples().
  const float samples = pixels * lesser(4 / kTwoPi * curvature / all.shared, 1.0F);
  const float correlation = lesser(all.shared / std::sqrt(all.reference * all.secondary), kHighest);
  const float doubt = kAmple / (std::atanh(correlation) * std::sqrt(samples));
  return std::log(variance * (1 + std::pow(doubt, 4.0F))) / 2;
}

}  // namespace subpix::offsets::survey
