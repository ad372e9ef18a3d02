// A borrowed part of an image, addressed by the image's own coordinates.
#pragma once

#include "subpix/geometry.h"

namespace subpix {

template <class T>
struct Plane {
  T* data = nullptr;  ///< The first element of `area`.
  Index pitch = 0;    ///< The number of elements from one row to the next.
  Rect area;

  [[nodiscard]] constexpr T* at(Index row, Index col) const {
    return data + (row - area.row) * pitch + (col - area.col);
  }
};

}  // namespace subpix
