// The loops over pixels: from an image to binned brightness, and from that to a picture.
#pragma once

#include <vector>

#include "report/report.h"
#include "subpix/image.h"

namespace subpix::report {

/// Fills `cells` of an image, `pitch` wide, whose bins cover `area` of the source.
void bin_block(const ImageSource& source, const Rect& area, Index bin, const Rect& cells, float* out,
               Index pitch);

/// Brightness before it is stretched, with NaN for no data.
struct Levels {
  Lattice lattice;
  std::vector<std::vector<float>> colours;
};

struct Stretch {
  double black = 0;
  double white = 1;
};

/// Saturates the outer 0.5% at each end.
[[nodiscard]] Stretch stretch_for(const Levels& levels);
[[nodiscard]] PictureRef to_picture(const Levels& levels, Stretch stretch);
[[nodiscard]] inline PictureRef to_picture(const Levels& levels) {
  return to_picture(levels, stretch_for(levels));
}

/// Returns the part of `zone`, of at most this size, that has the most detail.
[[nodiscard]] Rect most_detailed(const Levels& levels, const Rect& zone, Size size);

}  // namespace subpix::report
