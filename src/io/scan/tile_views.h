// A tile as a viewer shows it: turned by its orientation tag, and without its transparent pixels.
#pragma once

#include <memory>

#include "subpix/image.h"

namespace subpix::io {

/// `orientation` is from 1 to 8, as TIFF and EXIF number them.
[[nodiscard]] std::unique_ptr<ImageSource> oriented(std::unique_ptr<ImageSource> stored, int orientation);

/// Pixels whose alpha is 0 become missing: NaN in floating point, and otherwise the no-data value, which is 0
/// unless the source has one. A source with no such pixel is returned as it is.
[[nodiscard]] std::unique_ptr<ImageSource> masked(std::unique_ptr<ImageSource> source,
                                                  const ImageSource& alpha);

}  // namespace subpix::io
