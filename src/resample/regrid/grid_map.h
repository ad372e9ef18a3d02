// Carries positions from one grid to another, with few calls to the exact transform.
#pragma once

#include <array>
#include <map>
#include <span>

#include "subpix/geometry.h"

namespace subpix::resample {

/// The exact transform from the pixels of one grid to those of another.
class GridMap {
 public:
  virtual ~GridMap() = default;

  /// Replaces each position by its place in the other grid, or by NaN if it has none. Calls may overlap.
  virtual void locate(std::span<Point> points) const = 0;
};

/// Interpolates a GridMap in square patches, each of which is quartered until it agrees with the exact
/// transform. The patches are laid from pixel (0, 0), so no result depends on what was asked before. One
/// locator serves one block on one thread.
class Locator {
 public:
  /// `tolerance` is in pixels of the other grid.
  Locator(const GridMap& map, double tolerance) : map_(map), tolerance_(tolerance) {}

  [[nodiscard]] Point operator()(Point at) {
    if (last_ == nullptr || !last_->holds(at)) return search(at);
    return last_->interpolate(at);
  }

 private:
  /// A biquadratic through the corners, the middles of the sides and the centre.
  struct Patch {
    [[nodiscard]] bool holds(Point at) const {
      return at.row >= corner.row && at.row < corner.row + side && at.col >= corner.col &&
             at.col < corner.col + side;
    }
    [[nodiscard]] Point interpolate(Point at) const;

    Point corner;
    double side = 0;
    double per_side = 0;
    std::array<Point, 9> nodes{};
    bool fits = false;
  };

  [[nodiscard]] Point search(Point at);
  [[nodiscard]] Patch make_patch(Point corner, double side) const;

  const GridMap& map_;
  double tolerance_;
  std::map<std::array<double, 3>, Patch> patches_;
  const Patch* last_ = nullptr;
};

inline Point Locator::Patch::interpolate(Point at) const {
  const auto weights = [](double u) {
    return std::array{(1 - u) * (1 - 2 * u), 4 * u * (1 - u), u * (2 * u - 1)};
  };
  const std::array down = weights((at.row - corner.row) * per_side);
  const std::array across = weights((at.col - corner.col) * per_side);
  Point sum;
  for (std::size_t i = 0; i < 3; ++i) {
    const Point* const line = &nodes[3 * i];
    sum.row += down[i] * (across[0] * line[0].row + across[1] * line[1].row + across[2] * line[2].row);
    sum.col += down[i] * (across[0] * line[0].col + across[1] * line[1].col + across[2] * line[2].col);
  }
  return sum;
}

}  // namespace subpix::resample
