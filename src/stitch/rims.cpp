#include "stitch/rims.h"

#include <algorithm>

namespace subpix::stitch {
namespace {

bool leaves_rectangle(const mosaic::Padding& rim, Size tile) {
  std::vector<Index> in_row(tile.rows);
  std::vector<Index> in_col(tile.cols);
  Index picture = tile.area();
  for (Index y = 0; y < tile.rows; ++y) {
    rim.for_each_in_row(y, 0, tile.cols, [&](Index x) {
      ++in_row[y];
      ++in_col[x];
      --picture;
    });
  }
  const Size box{tile.rows - std::ranges::count(in_row, tile.cols),
                 tile.cols - std::ranges::count(in_col, tile.rows)};
  // A few of the picture's own pixels along its edge may have the rim's value.
  return 4 * (box.area() - picture) <= box.rows + box.cols;
}

/// Whether two rims share nearly all that either covers.
bool are_alike(const RimShape& a, const RimShape& b) {
  if (a.covered.size() != b.covered.size()) return false;
  Index both = 0;
  Index either = 0;
  for (std::size_t k = 0; k < a.covered.size(); ++k) {
    both += static_cast<Index>(a.covered[k] && b.covered[k]);
    either += static_cast<Index>(a.covered[k] || b.covered[k]);
  }
  return 10 * both >= 9 * either;
}

}  // namespace

RimShape::RimShape(const mosaic::Padding& rim, Size tile) {
  constexpr Index kSteps = 64;
  // Padding that was deeper than this many steps would leave holes in most scans.
  constexpr Index kDeepest = 12;
  if (rim.empty()) return;
  square = leaves_rectangle(rim, tile);
  for (Index i = 0; i <= kSteps; ++i) {
    for (Index j = 0; j <= kSteps; ++j) {
      const bool blank = rim.covers(i * (tile.rows - 1) / kSteps, j * (tile.cols - 1) / kSteps);
      covered.push_back(blank);
      deep |= blank && std::min({i, j, kSteps - i, kSteps - j}) > kDeepest;
    }
  }
}

Rims judge_rims(std::span<const RimShape> shapes) {
  Index rims = 0;
  Index loose = 0;
  Index deep = 0;
  for (const RimShape& shape : shapes) {
    if (shape.covered.empty()) continue;
    ++rims;
    const Index alike =
        std::ranges::count_if(shapes, [&](const RimShape& other) { return are_alike(shape, other); });
    if (shape.square || 2 * alike > std::ssize(shapes)) continue;
    ++loose;
    deep += static_cast<Index>(shape.deep);
  }
  if (rims == 0) return Rims::none;
  if (4 * loose < rims) return Rims::padding;
  return 4 * deep < rims ? Rims::likely_padding : Rims::likely_background;
}

}  // namespace subpix::stitch
