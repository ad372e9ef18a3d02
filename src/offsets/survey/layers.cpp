#include "offsets/survey/layers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "dsp/cpu/spectrum.h"

namespace subpix::offsets::survey {
namespace {

constexpr int kBands = 3;
constexpr int kReach = 40;            // Beyond this many lags, the tapers leave little overlap.
constexpr float kSignificant = 5.5F;  // Chance reaches this many standard deviations in 1 band of 5,000.

/// The blur of each image in a band, in pixels.
float blur_of(int band) {
  return 0.7F * static_cast<float>(1 << band);
}

/// The weight of a frequency in a band.
float band_weight(int band, float frequency) {
  // This is the response of binomial weights on both images, as in Prefilter::smooth.
  return std::pow(std::cos(kTwoPi / 2 * frequency), static_cast<float>(4 << (2 * band)));
}

/// One band's correlation, in standard deviations of chance.
class Surface {
 public:
  Surface(int side, int band) : side_(side), band_(band), values_(side * side) {}

  [[nodiscard]] float& at(int bin) { return values_[bin]; }
  [[nodiscard]] float at(Index y, Index x) const {
    return values_[(y & (side_ - 1)) * side_ + (x & (side_ - 1))];
  }

  /// The strongest significant peak or trough that is accepted.
  template <class Accept>
  [[nodiscard]] std::optional<Layer> strongest(Accept accept) const {
    float most = kSignificant;
    std::optional<Layer> found;
    for (Index y = -kReach; y <= kReach; ++y) {
      for (Index x = -kReach; x <= kReach; ++x) {
        if (!(std::fabs(at(y, x)) > most) || !is_extreme(y, x) || !accept(Pixel{y, x})) continue;
        most = std::fabs(at(y, x));
        const auto fraction = [&](float before, float after) {
          return (before - after) / (2 * (before + after - 2 * at(y, x)));
        };
        found = {{static_cast<float>(y) + fraction(at(y - 1, x), at(y + 1, x)),
                  static_cast<float>(x) + fraction(at(y, x - 1), at(y, x + 1))},
                 std::copysign(1.0F, at(y, x)),
                 band_};
      }
    }
    return found;
  }

  [[nodiscard]] float height(const Layer& layer) const {
    return std::fabs(at(std::lrint(layer.at.down), std::lrint(layer.at.across)));
  }

  [[nodiscard]] bool is_extreme(Index y, Index x) const {
    for (int k = 0; k < 9; ++k) {
      if (k != 4 && at(y + k / 3 - 1, x + k % 3 - 1) / at(y, x) >= 1) return false;
    }
    return true;
  }

 private:
  int side_;
  int band_;
  std::vector<float> values_;
};

std::vector<Surface> correlate(const Spectra& spectra) {
  constexpr float kTaperGain = 1.82F;  // Half a Tukey window correlates neighbouring bins by this factor.
  const int side = spectra.side;
  Bins phases(side * side);
  for (int bin = 1; bin < side * side; ++bin) {
    const std::complex<float> cross = spectra.cross(bin);
    const float power = std::norm(cross);
    phases[bin] = power > 0 ? cross / std::sqrt(power) : 0.0F;
  }
  std::vector<Surface> surfaces;
  // The surfaces are real, so one transform gives two.
  for (int band = 0; band < kBands; band += 2) {
    std::array<std::vector<float>, 2> weights{std::vector<float>(side), std::vector<float>(side)};
    std::array<float, 2> squares{};
    for (int part = 0; part < 2; ++part) {
      for (int k = 0; k < side; ++k) {
        weights[part][k] = band_weight(band + part, spectra.frequency(k));
        squares[part] += weights[part][k] * weights[part][k];
      }
    }
    Bins bins(phases.size());
    for (int y = 0, bin = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x, ++bin) {
        const std::complex<float> turned(-phases[bin].imag(), phases[bin].real());
        bins[bin] = weights[0][y] * weights[0][x] * phases[bin] + weights[1][y] * weights[1][x] * turned;
      }
    }
    dsp::cpu::transform_square(bins, side, false);
    for (int part = 0; part < 2 && band + part < kBands; ++part) {
      Surface& surface = surfaces.emplace_back(side, band + part);
      const float scale = 1 / (squares[part] * std::sqrt(kTaperGain));
      for (int bin = 0; bin < side * side; ++bin)
        surface.at(bin) = scale * (part == 0 ? bins[bin].real() : bins[bin].imag());
    }
  }
  return surfaces;
}

/// Whether what matches at rest has about as much power near the sampling limit as at half that frequency.
bool is_white(const Spectra& spectra, Pixel rest) {
  constexpr float kLeastRatio = 0.6F;
  std::array<float, 2> sums{};
  std::array<float, 2> counts{};
  for (int bin = 0; bin < spectra.side * spectra.side / 2; ++bin) {
    const dsp::Vector f = spectra.frequencies(bin);
    const float radius = std::sqrt(dot(f, f));
    if (radius < 0.25F || (radius > 0.33F && radius < 0.42F)) continue;
    const float cycles = f.down * static_cast<float>(rest.row) + f.across * static_cast<float>(rest.col);
    const std::complex<float> cross = spectra.cross(bin);
    sums[radius < 0.4F ? 0 : 1] +=
        cycles == 0 ? cross.real() : (cross * std::polar(1.0F, kTwoPi * cycles)).real();
    counts[radius < 0.4F ? 0 : 1] += 1;
  }
  return sums[1] > 0 && sums[1] / counts[1] > kLeastRatio * sums[0] / counts[0];
}

/// The whitened correlation at a lag, near the sampling limit alone, in standard deviations of chance.
float finest_match(const Spectra& spectra, dsp::Vector lag) {
  constexpr int kStride = 3;  // The taper leaves bins this far apart independent.
  float sum = 0;
  float count = 0;
  for (int bin = 0; bin < spectra.side * spectra.side / 2; bin += kStride) {
    const dsp::Vector f = spectra.frequencies(bin);
    const std::complex<float> cross = spectra.cross(bin);
    if (dot(f, f) < 0.16F || !(std::norm(cross) > 0)) continue;
    sum += (cross * std::polar(1.0F, kTwoPi * dot(f, lag))).real() / std::sqrt(std::norm(cross));
    count += 1;
  }
  return sum / std::sqrt(greater(count, 1.0F) / 2);
}

}  // namespace

bool has_mosaic(const Spectra& spectra) {
  constexpr float kOverSurroundings = 40;  // Chance reaches this with probability exp(-40).
  constexpr int kAround = 6;               // bins
  const int side = spectra.side;
  const auto stands_out = [&](const Bins& bins, int y, int x) {
    float around = 0;
    for (int k = -kAround; k <= kAround; ++k) {
      for (const int edge : {-kAround, kAround}) {
        around += std::norm(bins[((y + edge) & (side - 1)) * side + ((x + k) & (side - 1))]) +
                  std::norm(bins[((y + k) & (side - 1)) * side + ((x + edge) & (side - 1))]);
      }
    }
    return std::norm(bins[y * side + x]) > kOverSurroundings * around / (4 * (2 * kAround + 1));
  };
  const auto in_both = [&](int y, int x) {
    return stands_out(spectra.reference, y, x) && stands_out(spectra.secondary, y, x);
  };
  return in_both(side / 2, 0) || in_both(0, side / 2) || in_both(side / 2, side / 2);
}

Layers find_layers(const Spectra& spectra, Pixel rest, int cell) {
  constexpr float kAtRest = 0.12F;  // pixels
  constexpr float kDrawn = 0.6F;  // Within this many pixels of rest, a pattern and the ground make one peak.

  const std::vector<Surface> surfaces = correlate(spectra);
  std::array<std::optional<Layer>, kBands> peaks;
  Layers out;
  for (int band = kBands - 1; band >= std::min(cell, kBands) - 1; --band) {
    peaks[band] = surfaces[band].strongest([](Pixel /*lag*/) { return true; });
    if (peaks[band]) out.ground = peaks[band];
  }
  if (!out.ground || std::max(std::abs(rest.row), std::abs(rest.col)) > kReach) return out;

  const dsp::Vector unmoved{static_cast<float>(rest.row), static_cast<float>(rest.col)};
  const auto from_rest = [&](const Layer& layer) { return longer(layer.at - unmoved); };
  const Layer finest = *out.ground;
  if (from_rest(finest) >= kDrawn) {
    // A pattern too weak to win any band still draws the peak. Sharp ground has ripples at rest too, but they
    // are lower than its own peak.
    const float pattern = finest_match(spectra, unmoved);
    out.white_pattern = pattern > kSignificant && pattern > 2 * std::fabs(finest_match(spectra, finest.at));
  }
  if (from_rest(finest) >= 2) {
    const bool second_layer = std::ranges::any_of(surfaces, [&](const Surface& surface) {
      return surface.at(rest.row, rest.col) > kSignificant && surface.is_extreme(rest.row, rest.col);
    });
    if (second_layer || out.white_pattern) out.moving = finest;
    return out;
  }

  if (from_rest(finest) < kDrawn) {
    out.white_pattern = finest.sign > 0 && is_white(spectra, rest);
  }
  out.at_rest = finest.sign > 0 && from_rest(finest) < kAtRest;
  if (!out.at_rest && !out.white_pattern) return out;
  for (int band = finest.band; band < kBands && !out.moving; ++band) {
    const Surface& surface = surfaces[band];
    // What is at rest correlates evenly about that lag, and so do the ripples around its peak.
    out.moving = surface.strongest([&](Pixel lag) {
      const bool beside = std::max(std::abs(lag.row - rest.row), std::abs(lag.col - rest.col)) < 2;
      const float twin = surface.at(2 * rest.row - lag.row, 2 * rest.col - lag.col);
      return !beside && twin / surface.at(lag.row, lag.col) < 0.5F;
    });
    if (!out.white_pattern) break;
    // Under a white pattern, the coarser a band is, the less its peak is drawn toward rest.
    const std::optional<Layer>& peak = peaks[band];
    if (peak && from_rest(*peak) > 6 * blur_of(band) / surface.height(*peak) && from_rest(*peak) < 2)
      out.ground = peak;
  }
  return out;
}

}  // namespace subpix::offsets::survey
