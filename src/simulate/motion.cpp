#include "simulate/motion.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace subpix::simulate {
namespace {

// Positions here are shares of the image: `y` runs from 0 at the top to 1 at the bottom, and `x` likewise
// from the left. The constants were chosen by eye.

/// A stream of ice, which starts `aside` from the trunk at the top and has joined it at `confluence`.
struct Stream {
  double aside;
  double confluence;
  double half_width;
  double speed;  ///< The stream's speed, as a share of the trunk's.
};
constexpr std::array<Stream, 4> kStreams = {{
    {0.0, 1.0, 0.095, 1.0},
    {-0.33, 0.55, 0.070, 0.75},
    {0.52, 0.80, 0.078, 0.80},
    {-0.95, 1.00, 0.070, 0.60},
}};

double centre_line(const Stream& stream, double y) {
  const double trunk = 0.47 + 0.085 * std::sin(7.2 * y - 0.2) + 0.04 * y;
  const double to_go = std::max(0.0, 1 - y / stream.confluence);
  return trunk + stream.aside * to_go * std::sqrt(to_go);
}

/// Where a stream crosses one row of the image.
struct Crossing {
  double x;
  double half_width;  ///< The half width along the row, which is larger where the stream runs aslant.
  double speed;
  Offset direction;
};

Crossing cross(const Stream& stream, double y, double aspect) {
  constexpr double kDelta = 0.01;  // This is wide enough to round off the turn at a confluence.
  const double slope = (centre_line(stream, y + kDelta) - centre_line(stream, y - kDelta)) / (2 * kDelta);
  const double length = std::hypot(1.0, slope * aspect);
  return {centre_line(stream, y),
          stream.half_width * (1 + 0.9 * y * y) * std::hypot(1.0, slope),
          stream.speed,
          {1 / length, slope * aspect / length}};
}

/// The velocity, at most 1, where the streams have the given crossings.
Offset velocity(std::span<const Crossing> crossings, double x) {
  double at_rest = 1;
  double total = 0;
  Offset direction;
  for (const Crossing& crossing : crossings) {
    const double n = (x - crossing.x) / crossing.half_width;
    if (std::abs(n) >= 1) continue;
    // The ice is fastest in the middle, and its speed has no kink at the margins.
    const double speed = crossing.speed * (1 - n * n) * (1 - n * n);
    at_rest *= 1 - speed;
    total += speed;
    direction.down += speed * crossing.direction.down;
    direction.across += speed * crossing.direction.across;
  }
  if (total == 0) return {};
  return {direction.down * (1 - at_rest) / total, direction.across * (1 - at_rest) / total};
}

}  // namespace

void Motion::sample(Point first, double spacing, std::span<Offset> out) const {
  std::fill(out.begin(), out.end(), shift_);
  if (flow_ == 0) return;

  const auto rows = static_cast<double>(size_.rows);
  const auto cols = static_cast<double>(size_.cols);
  const double y = std::clamp((first.row + 0.5) / rows, 0.0, 1.0);
  std::array<Crossing, kStreams.size()> crossings{};
  for (std::size_t k = 0; k < kStreams.size(); ++k) crossings[k] = cross(kStreams[k], y, cols / rows);

  const double speed = flow_ * (0.4 + 0.6 * y);  // Ice speeds up toward the front.
  for (std::size_t i = 0; i < out.size(); ++i) {
    const Offset unit = velocity(crossings, (first.col + static_cast<double>(i) * spacing + 0.5) / cols);
    out[i].down += speed * unit.down;
    out[i].across += speed * unit.across;
  }
}

}  // namespace subpix::simulate
