#include "offsets/survey/deformation.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "core/rect.h"
#include "dsp/two_axes.h"

namespace subpix::offsets::survey {
namespace {

/// The normal equations of the shift that would align some pixels, to first order (Lucas and Kanade 1981).
struct ShiftSums {
  dsp::Symmetric texture{};  ///< The sum of the brightness gradient times its transpose.
  dsp::Vector pull{};        ///< The sum of that gradient times the difference between the images.
  float difference = 0;      ///< The sum of the squared differences.

  friend ShiftSums operator+(const ShiftSums& a, const ShiftSums& b) {
    return {a.texture + b.texture, a.pull + b.pull, a.difference + b.difference};
  }

  /// The mean over all directions of the squared gradient's sum.
  [[nodiscard]] float strength() const { return (texture.down + texture.across) / 2; }

  [[nodiscard]] dsp::Vector best_shift() const {
    constexpr float kDamping = 0.02F;  // This keeps noise from sliding the shift along an edge.
    const dsp::Symmetric damped = texture + kDamping * strength() * dsp::Symmetric{1, 1, 0};
    return strength() > 0 ? damped.inverse() * pull : dsp::Vector{};
  }

  /// By how much a shift lowers the squared differences.
  [[nodiscard]] float gain_of(dsp::Vector shift) const { return dot(shift, 2 * pull - texture * shift); }
};

/// The image's detail with unit power, blurred so that a shift of a pixel or two changes it about linearly.
Pixels coarse_detail(const Pixels& image) {
  Matching band = with_steps({Prefilter::highpass, Prefilter::smooth}, 8);
  band.prefilters.smoothing = 4;
  Pixels detail = filtered(image, band, false);
  double power = 0;
  for (const double value : detail.values) power += std::isnan(value) ? 0 : value * value;
  const double scale = power > 0 ? 1 / std::sqrt(power) : 0;
  for (float& value : detail.values) value = static_cast<float>(scale * value);
  return detail;
}

}  // namespace

bool is_deformed(const Pixels& reference, const Pixels& secondary, float sign) {
  constexpr Index kBlockSide = 8;       // pixels
  constexpr float kLeastShare = 0.25F;  // This is a share of the squared differences.
  constexpr float kLeastMotion = 0.3F;  // A smaller RMS motion, in pixels, leaves fine detail aligned.

  const Pixels first = coarse_detail(reference);
  const Pixels second = coarse_detail(secondary);
  const auto mean = [&](Index y, Index x) { return (first.at(y, x) + sign * second.at(y, x)) / 2; };
  const Size count{ceil_div(first.size.rows, kBlockSide), ceil_div(first.size.cols, kBlockSide)};
  std::vector<ShiftSums> blocks(count.area());
  for (Index y = 1; y + 1 < first.size.rows; ++y) {
    for (Index x = 1; x + 1 < first.size.cols; ++x) {
      const dsp::Vector slope{(mean(y + 1, x) - mean(y - 1, x)) / 2, (mean(y, x + 1) - mean(y, x - 1)) / 2};
      const float difference = first.at(y, x) - sign * second.at(y, x);
      if (std::isnan(slope.down + slope.across + difference)) continue;
      ShiftSums& block = blocks[y / kBlockSide * count.cols + x / kBlockSide];
      block = block + ShiftSums{square(slope), difference * slope, difference * difference};
    }
  }

  const ShiftSums all = std::accumulate(blocks.begin(), blocks.end(), ShiftSums{});
  const dsp::Vector common = all.best_shift();
  for (ShiftSums& block : blocks) block.pull = block.pull - block.texture * common;
  // Each block is moved as the others around it would be, so a fit to noise gains nothing.
  float gain = 0;
  for (Index k = 0; k < count.area(); ++k) {
    ShiftSums around;
    for (int n = 0; n < 9; ++n) {
      const Rect other{k / count.cols + n / 3 - 1, k % count.cols + n % 3 - 1, 1, 1};
      if (n != 4 && contains(whole(count), other))
        around = around + blocks[other.row * count.cols + other.col];
    }
    gain += blocks[k].gain_of(around.best_shift());
  }
  return gain > kLeastShare * (all.difference - all.gain_of(common)) &&
         gain > kLeastMotion * kLeastMotion * all.strength();
}

}  // namespace subpix::offsets::survey
