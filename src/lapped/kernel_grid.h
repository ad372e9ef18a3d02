// Kernels as the tile processor holds them.
#pragma once

#include "lapped/ops.h"

namespace subpix {

struct KernelGrid::Data {
  Size nodes;
  int colours = 0;
  std::vector<TileSpectrum> spectra;  ///< [node][colour]
  std::vector<lapped::Shift> shifts;  ///< Likewise: what each adds to a tile's centre.
};

}  // namespace subpix
