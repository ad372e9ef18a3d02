// Stripes that a sensor adds to every tile. However faint, they run the length of a seam, and so match on
// bare glass.
#pragma once

#include <span>
#include <vector>

#include "stitch/tiles.h"

namespace subpix::stitch {

/// What each row and each column adds, less the mean of those around it.
struct Stripes {
  std::vector<float> rows;
  std::vector<float> cols;
  bool none = true;  ///< Whether no stripes were found, so that both profiles are all zero.
};

/// Finds the stripes that `tiles` share. There must be at least two tiles, all of one size.
[[nodiscard]] Stripes find_stripes(std::span<const TileCopy> tiles);

}  // namespace subpix::stitch
