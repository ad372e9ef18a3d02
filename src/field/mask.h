// Reads a mask at the centres of a grid's windows.
#pragma once

#include <vector>

#include "subpix/field.h"
#include "subpix/image.h"

namespace subpix {

/// Whether the mask is non-zero at the centre of each window of row `i`. A centre that lies between two
/// pixels takes the later.
[[nodiscard]] std::vector<bool> mask_row(const ImageSource& mask, const Grid& grid, Index i);

}  // namespace subpix
