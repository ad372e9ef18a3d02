// Fits the offset down a burst with a plane that has only the slopes that the windows prove.
//
// The usual choice of model drops a slope that explains less than a fifth of the noise, and keeps or drops
// all four together. In a burst, a thousandth of a pixel is 0.035 rad, so each slope is tested on its own.
#pragma once

#include <span>
#include <vector>

#include "subpix/model.h"

namespace subpix {

struct DownSample {
  Point at;
  double down = 0;
  double variance = 0;
};

struct StiffPlane {
  Point origin;
  double down = 0;  ///< The offset at the origin.
  double per_row = 0;
  double per_col = 0;

  [[nodiscard]] double at(Point p) const {
    return down + per_row * (p.row - origin.row) + per_col * (p.col - origin.col);
  }
  /// The same plane as the terms of a model of an image of this size.
  [[nodiscard]] std::vector<ModelTerm> terms(Size image) const;
};

/// There must be a sample. `sharing` is the number of overlapping windows that count as one.
[[nodiscard]] StiffPlane fit_stiff_plane(std::span<const DownSample> samples, double sharing);

}  // namespace subpix
