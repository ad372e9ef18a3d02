// Tells padding, which is fixed to the tiles' frame, from a flat background, whose outline moves with the
// specimen.
#pragma once

#include <span>
#include <vector>

#include "mosaic/padding.h"

namespace subpix::stitch {

/// The shape of one tile's rim of one value.
struct RimShape {
  RimShape() = default;
  /// `rim` may be empty.
  RimShape(const mosaic::Padding& rim, Size tile);

  /// Whether the rim covers each point of a coarse lattice. This is empty if the tile has no rim.
  std::vector<bool> covered;
  bool square = false;  ///< The picture is an upright rectangle, as a correction of drift leaves it.
  bool deep = false;    ///< The rim reaches far into the tile.
};

/// What a scan's rims of one value are.
enum class Rims : unsigned char { none, padding, likely_padding, likely_background };

/// `shapes` has one entry for each tile of a sample. The tiles have one size.
[[nodiscard]] Rims judge_rims(std::span<const RimShape> shapes);

}  // namespace subpix::stitch
