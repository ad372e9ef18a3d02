// What is done to a map of pixels on the host.
#pragma once

#include "disparity/dense/matcher.h"

namespace subpix::dense {

/// Drops the pixels at which the picture is clipped over a wide area, as a sky often is. They would take the
/// disparity of whatever stands in front.
void drop_clipped_areas(Picture& map, const Picture& picture);

/// Drops the pixels around which less than this share has a value.
void drop_scattered(Picture& map, double share);

/// Returns the map as seen from a place that lies at `offset` from its camera.
[[nodiscard]] Picture seen_from(const Picture& map, Offset offset);

/// Returns the map for pictures of this size, from one for pictures that were `factor` times smaller.
[[nodiscard]] Picture enlarged(const Picture& map, int factor, Size size);

/// Interpolates between those of the four pixels around a place that lie on the nearest one's surface.
[[nodiscard]] float sample_surface(const Picture& map, Point place);

/// Gives each NaN the lesser of the values before and after it along an axis, since what one camera
/// cannot see is background. A line that has no value is filled from the lines beside it.
void fill_holes(std::span<float> map, Size size, Axis axis);

}  // namespace subpix::dense
