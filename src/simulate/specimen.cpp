#include "simulate/specimen.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "simulate/hash.h"

namespace subpix::simulate {
namespace {

// These levels are in counts, and were chosen by eye. They keep the light far from both ends of 16 bits.
constexpr float kBackground = 2000;
constexpr float kTissue = 1500;
constexpr float kDetail = 200;
constexpr float kGrains = 250;
constexpr float kCells = 500;
constexpr float kHaze = 300;

constexpr double kRim = 32;  // A colony typically fades out over this many pixels.

/// The value below which a standard Gaussian falls with the given probability.
double gaussian_quantile(double probability) {
  double value = 0;
  for (int halvings = 0; halvings < 30; ++halvings) {
    const bool too_high = std::erfc(-value / std::numbers::sqrt2) / 2 > probability;
    value += std::ldexp(too_high ? -4.0 : 4.0, -halvings);
  }
  return value;
}

}  // namespace

Specimen::Specimen(std::uint64_t key, double empty, Index patch_size)
    : detail_(hash(key, 1), 1),
      grains_(hash(key, 2), 3),
      cells_(hash(key, 3), 10),
      haze_(hash(key, 4), 48),
      colony_spacing_(std::max<Index>(patch_size / 4, 32)),
      colonies_(hash(key, 5), colony_spacing_),
      has_empty_parts_(empty > 0),
      shore_(static_cast<float>(gaussian_quantile(empty))) {}

std::vector<float> Specimen::light(const Block& block) const {
  std::vector<float> out = detail_.sample(block);
  const std::vector<float> grains = grains_.sample(block);
  const std::vector<float> cells = cells_.sample(block);
  const std::vector<float> haze = haze_.sample(block);
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] =
        kTissue + kDetail * out[i] + kGrains * grains[i] + kCells * cells[i] * cells[i] + kHaze * haze[i];
  }
  if (has_empty_parts_) clear_empty_parts(block, out);
  for (float& value : out) value += kBackground;
  return out;
}

void Specimen::clear_empty_parts(const Block& block, std::vector<float>& tissue) const {
  const std::vector<float> colonies = colonies_.sample(block);
  // The layer's typical slope is one over its blur.
  const auto steepness =
      static_cast<float>(BlurredNoise::kBlur * static_cast<double>(colony_spacing_) / kRim);
  for (std::size_t i = 0; i < tissue.size(); ++i) {
    // This step has two continuous derivatives, so it adds next to nothing near the Nyquist frequency.
    const float t = std::clamp((colonies[i] - shore_) * steepness, 0.F, 1.F);
    tissue[i] *= t * t * t * (10 + t * (6 * t - 15));
  }
}

}  // namespace subpix::simulate
