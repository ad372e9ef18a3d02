// How well each row of an image follows from the rows around it. A burst fills only part of the band, so
// several rows foretell the next far better than one does, except across a seam.
#pragma once

#include "bursts/row_products.h"

namespace subpix::bursts {

/// Product y is that of the samples on one side of the boundary below row y with the conjugates of their
/// predictions from the other side.
struct Predictions {
  Strip from_above;
  Strip from_below;
};

/// Reads only the strip's columns.
[[nodiscard]] Predictions read_predictions(const ImageSource& image, const Strip& strip);

}  // namespace subpix::bursts
