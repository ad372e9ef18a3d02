// Where the layout says that the tiles lie, and which are neighbours.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include "subpix/stitch.h"

namespace subpix::stitch {

constexpr Offset operator+(Offset a, Offset b) {
  return {a.down + b.down, a.across + b.across};
}
constexpr Offset operator-(Offset a, Offset b) {
  return {a.down - b.down, a.across - b.across};
}
constexpr Offset operator*(double k, Offset a) {
  return {k * a.down, k * a.across};
}
constexpr Offset operator*(Offset a, Offset b) {
  return {a.down * b.down, a.across * b.across};
}
constexpr Offset larger(Offset a, Offset b) {
  return {std::max(a.down, b.down), std::max(a.across, b.across)};
}
inline double length(Offset a) {
  return std::hypot(a.down, a.across);
}
inline bool within(Offset a, Offset reach) {
  return std::abs(a.down) <= reach.down && std::abs(a.across) <= reach.across;
}
constexpr Offset extent(Size size) {
  return {static_cast<double>(size.rows), static_cast<double>(size.cols)};
}

/// These give a component of an offset by its axis: 0 is down and 1 is across.
constexpr double& part(Offset& offset, int axis) {
  return axis == 0 ? offset.down : offset.across;
}
constexpr double part(const Offset& offset, int axis) {
  return axis == 0 ? offset.down : offset.across;
}

inline int main_axis(Offset offset) {
  return std::abs(offset.across) >= std::abs(offset.down) ? 1 : 0;
}

/// A linear map from the layout's units to pixels. `unit` is where one unit along each of its axes leads.
struct Axes {
  Offset unit[2]{{1, 0}, {0, 1}};

  [[nodiscard]] constexpr Offset operator()(Offset step) const {
    return step.down * unit[0] + step.across * unit[1];
  }
};

/// Whether the layout's first axis runs mostly across the images.
inline bool is_swapped(const Axes& axes) {
  return std::abs(axes.unit[0].across * axes.unit[1].down) >
         std::abs(axes.unit[0].down * axes.unit[1].across);
}

[[nodiscard]] Orientation orientation_of(const Axes& axes);

/// Throws InputError if the tile is empty or too large.
void check_tile_size(std::string_view which, Size size);

/// The steps of one stage differ by less than this share of a tile.
inline constexpr double kAgreement = 0.08;
/// This many seams that agree outvote what the layout states.
inline constexpr std::size_t kQuorum = 3;

/// Two neighbouring tiles, whose overlap is a seam.
struct Link {
  Index first;
  Index second;
  Offset step;  ///< The second tile's place less the first's, in the layout's units.

  /// The layout's axis along which the step mostly runs. The step is never negative along it.
  [[nodiscard]] int axis() const { return main_axis(step); }
};

class Layout {
 public:
  /// Describes the tiles after binning. Throws InputError if they cannot be a scan.
  Layout(std::span<const Tile> tiles, int bin);

  [[nodiscard]] Index count() const { return std::ssize(sizes_); }
  /// Whether places are counted in a grid's cells. Otherwise they are stage positions, roughly in pixels.
  [[nodiscard]] bool is_grid() const { return grid_; }
  [[nodiscard]] Offset place(Index tile) const { return places_[tile]; }
  [[nodiscard]] Size size(Index tile) const { return sizes_[tile]; }
  [[nodiscard]] Size usual_size() const { return usual_; }
  /// The pixels by which two steps of one stage may differ.
  [[nodiscard]] Offset agreement() const { return kAgreement * extent(usual_); }
  /// The tile's position in a sweep along the scan's longer side. That order needs the fewest tiles in
  /// memory.
  [[nodiscard]] Index turn(Index tile) const { return turns_[tile]; }

  /// The pixels by which a tile larger than usual lengthens the step beyond it, since the overlap in a grid
  /// is taken to be even.
  [[nodiscard]] Offset surplus(const Link& link, Offset direction) const;
  [[nodiscard]] Offset step(const Link& link, const Axes& axes) const {
    return axes(link.step) + surplus(link, axes(link.step));
  }

  /// The pairs of tiles that are next to each other, whatever the stage's scale and orientation.
  [[nodiscard]] std::vector<Link> nearest() const;
  /// The pairs of tiles that overlap or come within `reach` pixels of it, less those that nearer tiles make
  /// needless.
  [[nodiscard]] std::vector<Link> neighbours(const Axes& axes, Offset reach) const;

 private:
  [[nodiscard]] std::vector<Link> adjacent_cells() const;
  [[nodiscard]] Link link(Index a, Index b) const;

  bool grid_ = false;
  std::vector<Offset> places_;
  std::vector<Size> sizes_;
  std::vector<Index> turns_;
  Size usual_;
};

}  // namespace subpix::stitch
