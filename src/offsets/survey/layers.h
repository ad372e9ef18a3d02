// Finds how a patch has moved, and whether a second layer in it has stayed where it was on the sensor.
//
// The correlation is whitened, so that neither slopes, stripes nor shadows decide it, and is taken in three
// bands, so that noise does not. The finest band that matches at all shows the ground, unless it is at rest
// while a coarser one moves. Then it is either a sensor's pattern, which is as fine as the pixels, or the
// ground beneath clouds and shadows, which a lens has blurred.
#pragma once

#include <optional>

#include "offsets/survey/spectrum.h"

namespace subpix::offsets::survey {

struct Layer {
  dsp::Vector at;  ///< The layer's offset within the patch, in pixels.
  float sign;      ///< The sign of the correlation.
  int band;        ///< Where it was found, counting from the finest.
};

struct Layers {
  std::optional<Layer> ground;  ///< The layer that is the ground if none is static.
  /// The layer that has moved, if another matches at rest. It is the ground if enough patches show one.
  std::optional<Layer> moving;
  bool at_rest = false;        ///< The finest match is at rest.
  bool white_pattern = false;  ///< What is as fine as the pixels matches at rest.
};

/// Whether both images have a pattern that repeats every two pixels, as the colours of a raw mosaic do.
[[nodiscard]] bool has_mosaic(const Spectra& spectra);

/// `rest` is the offset of what has not moved on the sensor. `cell` is the side, in pixels, of a mosaic's
/// cells or an enlarged image's blocks, or else 1.
[[nodiscard]] Layers find_layers(const Spectra& spectra, Pixel rest, int cell);

}  // namespace subpix::offsets::survey
