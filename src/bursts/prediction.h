// How well each row of an image follows from the rows around it. A burst fills only part of the band, so
// several rows foretell the next far better than one does, except across a seam.
#pragma once

#include "bursts/row_products.h"

namespace subpix::bursts {

/// Entry y sums the products of unit length between samples and their predictions from across the boundary
/// below row y. The sum is that of the better direction. Only the strip's columns are read.
[[nodiscard]] Strip read_predictions(const ImageSource& image, const Strip& strip);

}  // namespace subpix::bursts
