// Positions, sizes and displacements. Rows come first everywhere, and pixel centres lie at integers.
#pragma once

#include <cstdint>

namespace subpix {

using Index = std::int64_t;

struct Size {
  Index rows = 0;
  Index cols = 0;

  [[nodiscard]] constexpr Index area() const { return rows * cols; }
  friend constexpr bool operator==(const Size&, const Size&) = default;
};

struct Pixel {
  Index row = 0;
  Index col = 0;

  friend constexpr bool operator==(const Pixel&, const Pixel&) = default;
};

/// A position between pixel centres.
struct Point {
  double row = 0;
  double col = 0;

  friend constexpr bool operator==(const Point&, const Point&) = default;
};

/// An offset d, in pixels, means that reference pixel p lies at p + d in the secondary.
struct Offset {
  double down = 0;
  double across = 0;

  friend constexpr bool operator==(const Offset&, const Offset&) = default;
};

/// `rows` x `cols` pixels whose top-left pixel is (row, col).
struct Rect {
  Index row = 0;
  Index col = 0;
  Index rows = 0;
  Index cols = 0;

  [[nodiscard]] constexpr Size size() const { return {rows, cols}; }
  [[nodiscard]] constexpr Index area() const { return rows * cols; }
  [[nodiscard]] constexpr bool empty() const { return rows <= 0 || cols <= 0; }
  [[nodiscard]] constexpr Index end_row() const { return row + rows; }
  [[nodiscard]] constexpr Index end_col() const { return col + cols; }
  friend constexpr bool operator==(const Rect&, const Rect&) = default;
};

}  // namespace subpix
