// How an image that is too large to hold becomes luminance, and the GPU's way to do that.
#pragma once

#include <span>

#include "disparity/conditioning/mosaic.h"

namespace subpix::disparity {

struct Mending {
  float limit = 0;      ///< How far a lone pixel lies from its neighbours.
  bool hot_too = true;  ///< Whether lone pixels are too few to be the texture.
  bool mosaic = false;
  MosaicBalance balance{};
};

/// A GPU's kernels, which round as the host's code does. All memory is that GPU's, and each plane is a whole
/// image.
struct CudaMender {
  /// Adds the number of hot pixels to `hot`. Only a mosaic needs `scratch`.
  void mend(std::span<const Plane<const float>> bands, const Mending& mending, const Plane<float>& scratch,
            const Plane<float>& luminance, unsigned long long* hot) const;
  void halve(const Plane<float>& picture, const Plane<float>& half) const;

  int device;
  void* stream;  ///< The back end's cudaStream_t.
};

}  // namespace subpix::disparity
