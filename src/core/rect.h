// Integer geometry.
#pragma once

#include <utility>

#include "core/portable.h"
#include "subpix/geometry.h"

namespace subpix {

/// Rounds toward minus infinity; `b` is positive.
constexpr Index floor_div(Index a, Index b) {
  return (a >= 0 ? a : a - b + 1) / b;
}
constexpr Index ceil_div(Index a, Index b) {
  return floor_div(a + b - 1, b);
}
constexpr Index round_down(Index a, Index b) {
  return floor_div(a, b) * b;
}
constexpr Index round_up(Index a, Index b) {
  return ceil_div(a, b) * b;
}

constexpr Rect whole(Size size) {
  return {0, 0, size.rows, size.cols};
}

constexpr Rect between(Index row, Index col, Index end_row, Index end_col) {
  return {row, col, end_row - row, end_col - col};
}

constexpr Rect grown(const Rect& r, Index rows, Index cols) {
  return {r.row - rows, r.col - cols, r.rows + 2 * rows, r.cols + 2 * cols};
}

constexpr Rect moved(const Rect& r, Index rows, Index cols) {
  return {r.row + rows, r.col + cols, r.rows, r.cols};
}

constexpr Rect overlap(const Rect& a, const Rect& b) {
  return between(greater(a.row, b.row), greater(a.col, b.col), lesser(a.end_row(), b.end_row()),
                 lesser(a.end_col(), b.end_col()));
}

/// The smallest rectangle that holds both.
constexpr Rect hull(const Rect& a, const Rect& b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  return between(lesser(a.row, b.row), lesser(a.col, b.col), greater(a.end_row(), b.end_row()),
                 greater(a.end_col(), b.end_col()));
}

constexpr bool contains(const Rect& outer, const Rect& inner) {
  return overlap(outer, inner) == inner;
}

/// Cuts the area in two across its longer side.
constexpr std::pair<Rect, Rect> halves(const Rect& area) {
  const Rect first = area.rows > area.cols ? Rect{area.row, area.col, area.rows / 2, area.cols}
                                           : Rect{area.row, area.col, area.rows, area.cols / 2};
  return {first, area.rows > area.cols ? between(first.end_row(), area.col, area.end_row(), area.end_col())
                                       : between(area.row, first.end_col(), area.end_row(), area.end_col())};
}

/// The indices of the tiles, laid from pixel (0, 0), that `area` touches.
constexpr Rect tiles_under(const Rect& area, Size tile) {
  return between(floor_div(area.row, tile.rows), floor_div(area.col, tile.cols),
                 ceil_div(area.end_row(), tile.rows), ceil_div(area.end_col(), tile.cols));
}

}  // namespace subpix
