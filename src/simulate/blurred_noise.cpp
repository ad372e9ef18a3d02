#include "simulate/blurred_noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "simulate/convolve.h"
#include "simulate/hash.h"

namespace subpix::simulate {
namespace {

constexpr Index kSpotTaps = 14;  // This many taps cut a spot off at 5e-7 of its height.
constexpr Index kSpotTapsBefore = kSpotTaps / 2 - 1;
using SpotTaps = std::array<float, kSpotTaps>;

/// Returns the taps for a point the share `fraction` of the way between two nodes. Their squares add up to 1.
SpotTaps spot(double fraction) {
  const double scale = 1 / std::sqrt(kSpotBlur * std::sqrt(std::numbers::pi));
  SpotTaps taps{};
  for (Index k = 0; k < kSpotTaps; ++k) {
    const double x = (static_cast<double>(k - kSpotTapsBefore) - fraction) / kSpotBlur;
    taps[k] = static_cast<float>(scale * std::exp(-x * x / 2));
  }
  return taps;
}

/// Takes one axis from the lattice's nodes to `count` pixels, of which the first lies at origin + first.
class LatticeAxis {
 public:
  LatticeAxis(double origin, Index first, Index count, Index spacing) : count_(count), spacing_(spacing) {
    const double whole = std::floor(origin);
    const Index start = static_cast<Index>(whole) + first;
    phase_ = (start % spacing + spacing) % spacing;
    first_node_ = (start - phase_) / spacing - kSpotTapsBefore;
    for (Index i = 0; i < std::min(count, spacing); ++i) {
      const double past_node = static_cast<double>((phase_ + i) % spacing) + (origin - whole);
      taps_.push_back(spot(past_node / static_cast<double>(spacing)));
    }
  }

  [[nodiscard]] Index first_node() const { return first_node_; }
  [[nodiscard]] Index nodes() const { return (phase_ + count_ - 1) / spacing_ + kSpotTaps; }

  /// Turns a line of `width` floats for each node into one of `kept` floats for each pixel. `width` is whole
  /// chunks.
  [[nodiscard]] std::vector<float> filter(const std::vector<float>& lines, Index width, Index kept) const {
    std::vector<float> out(count_ * kept + width);  // Each line's excess is overwritten by the next.
    for (Index i = 0; i < count_; ++i) {
      convolve(&lines[(phase_ + i) / spacing_ * width], width, taps_[i % spacing_], width, &out[i * kept]);
    }
    out.resize(count_ * kept);
    return out;
  }

 private:
  Index count_;
  Index spacing_;
  Index phase_;  ///< The whole pixels between the first pixel and the node before it.
  Index first_node_;
  std::vector<SpotTaps> taps_;
};

}  // namespace

std::vector<float> blurred_noise(std::uint64_t key, Index spacing, const Block& block) {
  const Rect& area = block.area;
  const LatticeAxis down(block.origin.row, area.row, area.rows, spacing);
  const LatticeAxis across(block.origin.col, area.col, area.cols, spacing);
  const Index rows = down.nodes();

  // The noise is laid out column by column, so that both passes combine whole lines.
  const Index height = whole_chunks(rows);
  std::vector<float> noise(across.nodes() * height);
  for (Index x = 0; x < across.nodes(); ++x) {
    const std::uint64_t column = hash(key, across.first_node() + x);
    for (Index y = 0; y < rows; ++y)
      noise[x * height + y] = near_gaussian(hash(column, down.first_node() + y));
  }
  const std::vector<float> columns = across.filter(noise, height, rows);

  const Index width = whole_chunks(area.cols);
  std::vector<float> lines(rows * width);
  for (Index y = 0; y < rows; ++y) {
    for (Index x = 0; x < area.cols; ++x) lines[y * width + x] = columns[x * rows + y];
  }
  return down.filter(lines, width, area.cols);
}

}  // namespace subpix::simulate
