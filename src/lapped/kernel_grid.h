// Kernels as the tile processor holds them.
#pragma once

#include "core/watch.h"
#include "lapped/ops.h"

namespace subpix {

struct KernelGrid::Data {
  Size nodes;
  int colours = 0;
  std::vector<TileSpectrum> spectra;  ///< The kernels' spectra, indexed [node][colour].
  std::vector<lapped::Shift> shifts;  ///< What each kernel adds to a tile's centre, in the same order.

  [[nodiscard]] KernelGrid grid() && { return KernelGrid(std::make_shared<Data>(std::move(*this))); }
};

namespace lapped {

/// Throws OptionError unless this can be a ratio of noise to signal.
void check_noise(double noise);

/// Does what KernelGrid::from_psfs does, but stops when any `watch` is cancelled. A dense grid takes seconds.
[[nodiscard]] KernelGrid invert_psfs(std::span<const ImageSource* const> rasters, double noise, Watch* watch);

}  // namespace lapped
}  // namespace subpix
