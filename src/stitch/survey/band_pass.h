// What is correlated: a tile less the pattern that is fixed to the sensor, less its mean over a box, then
// blurred. The box removes pedestal and shading. The blur removes most pixel noise, and leaves a correlation
// surface that whole-pixel lags sample fully.
#pragma once

#include <cstdint>

#include "core/rect.h"
#include "core/samples.h"

namespace subpix::stitch {

inline constexpr int kBoxReach = 6;
inline constexpr int kBoxSide = 2 * kBoxReach + 1;
inline constexpr int kBlurReach = 2;  ///< Binomial, which is a Gaussian of one pixel.
inline constexpr int kFilterReach = kBoxReach + kBlurReach;

/// A difference from the box's mean that is this small beside the value is rounding, and counts as zero.
inline constexpr float kFlatShare = 1e-6F;

/// A whole tile, in the memory of the device that computes.
struct TileView {
  const char* data = nullptr;
  Index row_bytes = 0;
  Size size;
  SampleType type = SampleType::float32;
  double no_data = kNan;
  const float* pattern = nullptr;  ///< Packed, of the tile's size; or null.

  template <class T>
  [[nodiscard]] constexpr const T* row(Index y) const {
    return static_cast<const T*>(static_cast<const void*>(data + y * row_bytes));
  }
};

/// One of the tile's own values. Subtracting it first keeps faint detail on a high pedestal precise.
template <class T, class Real>
SUBPIX_HD Real pivot(const TileView& tile) {
  const Real value =
      decode(tile.row<T>(tile.size.rows / 2)[tile.size.cols / 2], static_cast<Real>(tile.no_data));
  return std::isnan(value) ? 0 : value;
}

enum class Treatment : std::uint8_t {
  raw,
  band_passed,
  /// Band-passed, then the signed square root: many faint specks then outweigh one bright thing.
  compressed,
};

/// A part of a tile to prepare. Whatever a missing pixel reaches becomes zero.
struct Cut {
  Rect area;
  Rect frame;  ///< Pixels outside this are continued from those inside.
};

/// Where a position outside the frame takes its value from. That is the mirrored pixel's, and for the filter,
/// twice the edge's less the mirrored one's: a slope of shading then runs straight on, and leaves no line at
/// the edge.
struct Reflection {
  constexpr Reflection(int at, int first, int end)
      : edge(clamped(at, first, end - 1)), mirrored(clamped(2 * edge - at, first, end - 1)) {}

  int edge;
  int mirrored;  ///< The same as `edge` inside the frame.
};

}  // namespace subpix::stitch
