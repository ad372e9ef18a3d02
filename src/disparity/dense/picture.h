// One band in the host's memory, with a border that lets kernels read past its edges.
#pragma once

#include "core/buffer.h"
#include "core/plane.h"
#include "core/rect.h"
#include "lapped/cpu/zeroed_memory.h"
#include "subpix/image.h"

namespace subpix::dense {

/// The area with its border. On the right there is also room for the lanes of a vector that overhangs.
constexpr Rect bordered(const Rect& area) {
  return {area.row - 8, area.col - kMaxLanes, area.rows + 16, round_up(area.cols, kMaxLanes) + 3 * kMaxLanes};
}

constexpr Size reduced(Size size, int factor) {
  return {ceil_div(size.rows, factor), ceil_div(size.cols, factor)};
}

/// Returns where a point lies in a picture that is `scale` times as large.
constexpr Point rescaled(Point point, double scale) {
  return {(point.row + 0.5) * scale - 0.5, (point.col + 0.5) * scale - 0.5};
}

/// Missing pixels are NaN.
class Picture {
 public:
  Picture() = default;
  /// Every pixel, and the border, begins as 0.
  explicit Picture(Size size);

  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] const Plane<float>& plane() const { return plane_; }
  [[nodiscard]] float* row(Index number) const { return plane_.at(number, 0); }
  [[nodiscard]] ImageView view() const;

  /// Sets every pixel, and the border.
  void fill(float value);
  /// Repeats the outermost pixels over the border.
  void extend();

  /// Returns the picture at half the size. Its pixel (i, j) is centred on (2i + 0.5, 2j + 0.5).
  [[nodiscard]] Picture halved() const;

 private:
  Size size_;
  lapped::ZeroedMemory pixels_;
  Plane<float> plane_;
};

}  // namespace subpix::dense
