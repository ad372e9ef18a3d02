#include "stitch/hot_pixels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/median.h"
#include "core/portable.h"
#include "core/rect.h"

namespace subpix::stitch {
namespace {

constexpr Index kLargestSpike = 36;  ///< The most pixels in a cluster or a streak.
constexpr float kAboveNoise = 4;     ///< A spike clears its surroundings by this many times the noise.
/// It also clears them by this many times their own range.
constexpr float kAboveRange = 2;

/// The same for an abrupt spike. A sharp bead has a core of several pixels, so a cluster must clear more.
constexpr float abrupt_ratio(std::size_t pixels) {
  return pixels <= 2 ? 4 : 8;
}

/// Grows each spike from its first pixel, by always taking in the brightest pixel that touches it.
class SpikeFinder {
 public:
  SpikeFinder(std::span<float> pixels, Size size, float noise)
      : pixels_(pixels), size_(size), noise_(noise) {}

  /// Flattens each spike for which `wanted` returns true.
  void flatten(const std::function<bool(const Spike&)>& wanted) {
    const float step = kAboveNoise * noise_;
    for (Index y = 0; y < size_.rows; ++y) {
      const float* row = &pixels_[y * size_.cols];
      const float* above = y > 0 ? row - size_.cols : nullptr;
      for (Index x = 0; x < size_.cols; ++x) {
        // These two tests settle nearly every pixel.
        if (x > 0 && row[x] - row[x - 1] <= step) continue;
        if (above != nullptr && row[x] - above[x] <= step) continue;
        const std::optional<float> floor = floor_of({y, x});
        if (!floor) continue;
        const Spike spike = grow({y, x}, *floor);
        if (spike.pixels.empty() || !wanted(spike)) continue;
        for (const Index k : spike.pixels) pixels_[k] = background_;
      }
    }
  }

 private:
  struct Sample {
    float value;
    Pixel at;

    friend bool operator<(const Sample& a, const Sample& b) { return a.value < b.value; }
  };

  /// A pixel outside the tile is missing.
  [[nodiscard]] float value(Index y, Index x) const {
    return y >= 0 && y < size_.rows && x >= 0 && x < size_.cols ? pixels_[y * size_.cols + x] : kNan;
  }

  /// The four neighbours that come before a spike's first pixel lie outside it. Returns the level that its
  /// pixels must pass, or nothing if those neighbours show that no spike begins here.
  [[nodiscard]] std::optional<float> floor_of(Pixel first) const {
    const auto [y, x] = first;
    float low = kInfinity;
    float high = -kInfinity;
    for (const float near : {value(y, x - 1), value(y - 1, x - 1), value(y - 1, x), value(y - 1, x + 1)}) {
      low = near < low ? near : low;
      high = near > high ? near : high;
    }
    if (!(value(y, x) - high > kAboveRange / 2 * (high - low))) return {};
    return high + kAboveNoise / 2 * noise_;
  }

  /// Returns the most abrupt of the spikes that the growth passes through, which has no pixels if there is
  /// none.
  Spike grow(Pixel first, float floor) {
    constexpr Index kSide = 2 * kLargestSpike + 1;
    std::array<bool, kSide * kSide> seen{};
    const auto visit = [&](Index y, Index x) {
      if (std::exchange(seen[(y - first.row + kLargestSpike) * kSide + x - first.col + kLargestSpike],
                        true) ||
          std::isnan(value(y, x)))
        return;
      ring_.push_back({value(y, x), {y, x}});
      std::push_heap(ring_.begin(), ring_.end());
    };
    ring_.clear();
    members_.clear();
    visit(first.row, first.col);

    Spike spike;
    float best = 0;
    float lowest = kInfinity;
    while (std::ssize(members_) < kLargestSpike && !ring_.empty() && ring_.front().value > floor) {
      std::pop_heap(ring_.begin(), ring_.end());
      const Sample next = ring_.back();
      ring_.pop_back();
      if (next.at.row < first.row || (next.at.row == first.row && next.at.col < first.col)) break;
      members_.push_back(next.at.row * size_.cols + next.at.col);
      lowest = std::min(lowest, next.value);
      for (Index k = 0; k < 9; ++k) visit(next.at.row + k / 3 - 1, next.at.col + k % 3 - 1);
      if (ring_.size() < 3 || lowest <= ring_.front().value) continue;

      // The ring's highest and lowest eighths are left out, since noise or another spike may lie there.
      values_.resize(ring_.size());
      std::ranges::transform(ring_, values_.begin(), &Sample::value);
      std::ranges::sort(values_);
      const std::size_t trimmed = values_.size() / 8;
      const float high = values_[values_.size() - 1 - trimmed];
      const float ratio = (lowest - high) / std::max(high - values_[trimmed], noise_);
      const float abruptness = ratio / abrupt_ratio(members_.size());
      if (lowest - high <= kAboveNoise * noise_ || ratio <= kAboveRange || abruptness <= best) continue;
      best = abruptness;
      background_ = values_[values_.size() / 2];
      spike.pixels = members_;
    }
    spike.abrupt = best > 1;
    // The filter's blur averages this many pixels of noise, but takes little from a cluster of that size.
    constexpr std::size_t kBlurred = 9;
    const auto weight = static_cast<double>(std::min(spike.pixels.size(), kBlurred));
    for (const Index k : spike.pixels)
      spike.energy += weight * std::pow((pixels_[k] - background_) / noise_, 2);
    return spike;
  }

  std::span<float> pixels_;
  Size size_;
  float noise_;
  float background_ = 0;      ///< The median of the ring around the spike that was last found.
  std::vector<Sample> ring_;  ///< A heap of the pixels that touch the growing spike.
  std::vector<Index> members_;
  std::vector<float> values_;
};

/// Whether spikes begin on the very same pixel in different tiles far more often than one pixel apart. Beads
/// do not, and nor do the dots of a pattern, since the stage is not exact.
bool are_fixed_to_sensor(std::span<const std::vector<Spike>> tiles, Size size) {
  constexpr double kSigmas = 3;
  std::unordered_map<Index, double> starts;
  for (const std::vector<Spike>& spikes : tiles) {
    for (const Spike& spike : spikes) ++starts[spike.pixels.front()];
  }
  double same = 0;
  double apart = 0;
  for (const auto& [at, count] : starts) {
    same += count * (count - 1) / 2;
    // Each of the eight directions has as many pairs by chance as the same pixel has.
    for (const Index step : {Index{1}, size.cols - 1, size.cols, size.cols + 1}) {
      if (const auto near = starts.find(at + step); near != starts.end()) apart += count * near->second / 8;
    }
  }
  return same > 2 * apart + kSigmas * std::sqrt(apart + 1);
}

void replace_known(std::span<float> pixels, Size size, std::span<const Index> known) {
  constexpr Index kFurthest = 4;
  constexpr std::size_t kEnough = 5;
  std::vector<bool> is_known(pixels.size());
  for (const Index k : known) is_known[k] = true;
  std::vector<float> around;
  for (const Index k : known) {
    around.clear();
    for (Index reach = 1; reach <= kFurthest && around.size() < kEnough; ++reach) {
      around.clear();
      const Rect near = overlap(grown({k / size.cols, k % size.cols, 1, 1}, reach, reach), whole(size));
      for (Index n = 0; n < near.area(); ++n) {
        const Index at = (near.row + n / near.cols) * size.cols + near.col + n % near.cols;
        if (!is_known[at] && !std::isnan(pixels[at])) around.push_back(pixels[at]);
      }
    }
    if (!around.empty() && pixels[k] > std::ranges::max(around)) pixels[k] = median(around);
  }
}

}  // namespace

std::vector<Spike> take_spikes(std::span<float> pixels, Size size, float noise) {
  std::vector<Spike> spikes;
  SpikeFinder(pixels, size, noise).flatten([&](const Spike& spike) {
    spikes.push_back(spike);
    return true;
  });
  return spikes;
}

HotPixels find_hot_pixels(std::span<const std::vector<Spike>> tiles, Size size) {
  // Hot pixels matter once they add this share to the noise's variance.
  constexpr double kHarmfulShare = 0.5;
  // One bright cluster need only do that within an overlap, which is about this share of a tile.
  constexpr double kOverlapShare = 0.1;

  std::unordered_map<Index, Index> lit;
  if (are_fixed_to_sensor(tiles, size)) {
    for (const std::vector<Spike>& spikes : tiles) {
      for (const Spike& spike : spikes) {
        for (const Index k : spike.pixels) ++lit[k];
      }
    }
  }
  double energy = 0;
  double brightest = 0;
  double abrupt = 0;
  double blunt = 0;
  for (const std::vector<Spike>& spikes : tiles) {
    for (const Spike& spike : spikes) {
      const auto found = lit.find(spike.pixels.front());
      const Index times = found != lit.end() ? found->second : 1;
      // A cluster that is lit in every tile, such as a caption's letter, is part of the fixed pattern.
      if (times == std::ssize(tiles) && spike.pixels.size() > 2) continue;
      if (times > 1 || (spike.abrupt && spike.pixels.size() <= 2)) {
        energy += spike.energy;
        brightest = std::max(brightest, spike.energy);
      } else {
        (spike.abrupt ? abrupt : blunt) += spike.energy;
      }
    }
  }
  // Among many sharp beads, a few are abrupt by chance.
  if (abrupt > blunt) energy += abrupt;
  const double harm = std::max(energy / static_cast<double>(tiles.size()), brightest / kOverlapShare);
  HotPixels hot{harm > kHarmfulShare * static_cast<double>(size.area()), {}};
  for (const auto& [at, times] : lit) {
    if (hot.harmful && times > 1) hot.known.push_back(at);
  }
  std::ranges::sort(hot.known);
  return hot;
}

void replace_hot_pixels(std::span<float> pixels, Size size, float noise, std::span<const Index> known) {
  SpikeFinder(pixels, size, noise).flatten(&Spike::abrupt);
  replace_known(pixels, size, known);
}

}  // namespace subpix::stitch
