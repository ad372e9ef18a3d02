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
inline constexpr int kBlurReach = 2;  ///< The blur is binomial, which is close to a Gaussian of one pixel.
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
  /// The sensor's fixed pattern, packed and of the tile's size, or null if there is none.
  const float* pattern = nullptr;

  template <class T>
  [[nodiscard]] SUBPIX_HD const T* row(Index y) const {
    return reinterpret_cast<const T*>(data + y * row_bytes);
  }
};

/// Returns the tile's middle value. Subtracting it first keeps faint detail on a high pedestal precise.
template <class T, class Real>
SUBPIX_HD Real pivot(const TileView& tile) {
  const Real value =
      decode(tile.row<T>(tile.size.rows / 2)[tile.size.cols / 2], static_cast<Real>(tile.no_data));
  return std::isnan(value) ? 0 : value;
}

/// What is done to a tile's pixels before they are correlated or scored.
enum class Treatment : std::uint8_t {
  raw,
  band_passed,
  /// The signed square root of the band-passed pixels, in which many faint specks outweigh one bright thing.
  compressed,
};

/// A part of a tile to prepare. Whatever a missing pixel reaches becomes zero.
struct Crop {
  Rect area;
  Rect frame;  ///< Pixels outside this are continued from those inside.
};

/// The pixels from which a position outside the frame takes its value. Raw pixels take the mirrored one. The
/// filter takes twice the edge's value less the mirrored one's, so that a slope of shading runs straight on
/// and leaves no line at the edge.
struct Reflection {
  constexpr Reflection(int at, int first, int end)
      : edge(clamped(at, first, end - 1)), mirrored(clamped(2 * edge - at, first, end - 1)) {}

  int edge;
  int mirrored;  ///< This equals `edge` for a position inside the frame.
};

}  // namespace subpix::stitch
