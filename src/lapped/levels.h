// How strong a shot's noise and texture are, so that no default depends on the scale of intensity.
#pragma once

#include "lapped/loaded_shots.h"

namespace subpix::lapped {

/// A shot's power in one bin, from a sample of tiles that are neither constant nor missing.
struct ShotLevels {
  double noise = 0;    ///< The power in the highest bins of the quieter tiles.
  double texture = 0;  ///< The power near one radian a pixel, in the median tile.
  double signal = 0;   ///< The power near one radian a pixel, averaged over the tiles.

  /// The ratio of noise to signal that KernelGrid::from_psfs takes.
  [[nodiscard]] double noise_ratio() const;
  /// The cross-power below which a bin is mostly noise.
  [[nodiscard]] double fat_zero() const;
};

/// Measures the luminance of each of the first `shots`, with its gains and kernels as they stand.
[[nodiscard]] std::vector<ShotLevels> measure_levels(LoadedShots& loaded, std::size_t shots);

/// Returns the ratio of noise to signal of one of the shots, which is `source`. It counts what JPEG has lost
/// as noise.
[[nodiscard]] double measure_noise_ratio(LoadedShots& loaded, std::size_t shot, const Shot& source);

/// Sets the gains of each raw mosaic so that its colours have equal contrast. Otherwise the luminance would
/// leak onto the colour carriers.
void balance_mosaics(LoadedShots& loaded);

}  // namespace subpix::lapped
