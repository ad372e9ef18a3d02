// The frame in which the cameras are matched. There a pair's baseline lies along the rows, and no lens
// distorts.
#pragma once

#include <functional>

#include "disparity/dense/picture.h"
#include "subpix/disparity.h"

namespace subpix::disparity {

/// An empty one leaves every point where it is.
using Mapping = std::function<Point(Point)>;

[[nodiscard]] inline Point mapped(const Mapping& mapping, Point point) {
  return mapping ? mapping(point) : point;
}

struct Rectification {
  Size size;
  std::vector<Offset> offsets;    ///< The cameras' offsets, on this frame's axes.
  std::vector<Mapping> to_image;  ///< For each camera, where a point of the frame lies in its image.
  Mapping from_result{};          ///< Where a point of the result lies in the frame.
  Offset baseline{0, 1};          ///< The direction of a pair's baseline in the result.
  /// The depth of a point of the frame at a disparity. It is empty without a calibration.
  std::function<double(Point, double)> depth{};
};

/// The second camera of a pair comes to lie to the right of the other, which is `reference`. Throws
/// OptionError if the calibration cannot be rectified.
[[nodiscard]] Rectification rectify(std::span<const Camera> cameras, int reference, Size image,
                                    const std::optional<StereoCalibration>& calibration);

/// Returns the picture on a frame of this size. What lies outside it is missing.
[[nodiscard]] dense::Picture resampled(const dense::Picture& picture, Size size, const Mapping& to_picture);

}  // namespace subpix::disparity
