// Kernels as the tile processor holds them.
#pragma once

#include "core/watch.h"
#include "lapped/ops.h"

namespace subpix {

struct KernelGrid::Data {
  Size nodes;
  int colours = 0;
  std::vector<TileSpectrum> spectra;  ///< [node][colour]
  std::vector<lapped::Shift> shifts;  ///< Likewise: what each adds to a tile's centre.
};

namespace lapped {

/// KernelGrid::from_psfs, which a dense grid keeps busy for seconds, made to stop when `watch` is cancelled.
[[nodiscard]] KernelGrid invert_psfs(std::span<const ImageSource* const> rasters, double noise, Watch& watch);

}  // namespace lapped
}  // namespace subpix
