// Flat-field and dark-field profiles, checked and ready to apply.
#pragma once

#include <span>
#include <vector>

#include "subpix/mosaic.h"

namespace subpix::mosaic {

/// One channel's profiles, under which a tile becomes (tile - dark) / flat. Both are packed, and both are
/// empty if neither was given.
struct Shading {
  /// Throws OptionError for a missing value, or a flat that is not positive.
  Shading(const MosaicOptions& options, Index channel);

  std::vector<float> dark;
  std::vector<float> flat;
  FlatKind kind = FlatKind::ratio;
};

/// Throws OptionError unless the profiles suit these tiles. Returns the kind of each flat.
[[nodiscard]] std::vector<FlatKind> check_profiles(const MosaicOptions& options, std::span<const Size> tiles,
                                                   Index channels);

}  // namespace subpix::mosaic
