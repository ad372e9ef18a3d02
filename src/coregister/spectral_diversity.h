// Measures what is left of the offset down where two bursts overlap (enhanced spectral diversity;
// Prats-Iraola and others 2012).
//
// Both bursts see that ground, at centroids about ten cycles per row apart. The ground's own phase cancels
// between their two interferograms, and leaves 2 pi times that difference times the error of the offset.
#pragma once

#include <span>
#include <vector>

#include "bursts/pairing.h"
#include "subpix/coregister.h"

namespace subpix {

struct OverlapInputs {
  const ImageSource& reference;
  const ImageSource& secondary;
  const ImageSource* mask;  ///< It is on the reference's grid, and may be null.
  const bursts::SwathPair& swaths;
  const Warp& warp;  ///< Its offsets must lie on a lattice.
};

/// Measures each overlap of two bursts that both have a model of their own. Only annotated swaths say where
/// their bursts overlap, so there are none for others.
[[nodiscard]] std::vector<BurstOverlap> measure_overlaps(const OverlapInputs& inputs,
                                                         std::span<const AlignedBurst> aligned,
                                                         const Execution& execution,
                                                         const Progress& progress);

}  // namespace subpix
