// Raw mosaics, and the luminance that they are matched by.
#pragma once

#include "core/portable.h"
#include "disparity/conditioning/sampling.h"

namespace subpix::disparity {

/// What brings the four pixels of a mosaic's 2x2, row by row, to equal contrast.
struct MosaicBalance {
  float gains[4];
  float middles[4];
};

/// Mirrors the place just before an axis, or just after it, which keeps a mosaic's colour.
constexpr Index mirrored_site(Index place, Index length) {
  return clamped<Index>(place < 0 ? 1 : place < length ? place : length - 2, 0, length - 1);
}

/// Whether the four pixels of each 2x2 differ from one another in the same way throughout most blocks.
[[nodiscard]] bool looks_like_mosaic(const dense::Picture& picture);

[[nodiscard]] MosaicBalance balance_of(const dense::Picture& raw);

/// Whatever the pattern, the weights 1, 2 and 1 on each axis mix red, green and blue 1:2:1 at every pixel.
/// The colours get equal contrast first, or each edge would leave a ripple.
[[nodiscard]] dense::Picture mosaic_luminance(const dense::Picture& raw, const MosaicBalance& balance);

}  // namespace subpix::disparity
