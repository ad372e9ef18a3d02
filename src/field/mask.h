// Reads a mask at the centres of a grid's windows.
#pragma once

#include <vector>

#include "subpix/field.h"
#include "subpix/image.h"

namespace subpix::offsets {

/// Whether the mask is non-zero at the centre of each window of a row; the later pixel where two are as near.
[[nodiscard]] std::vector<bool> mask_row(const ImageSource& mask, const Grid& grid, Index i);

}  // namespace subpix::offsets
