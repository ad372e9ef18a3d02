// A tile without its transparent pixels.
#pragma once

#include <memory>

#include "subpix/image.h"

namespace subpix::io {

/// Pixels whose alpha is 0 become missing: NaN in floating point, and otherwise the no-data value, which is 0
/// unless the source has one. A source with no such pixel is returned as it is.
[[nodiscard]] std::unique_ptr<ImageSource> masked(std::unique_ptr<ImageSource> source,
                                                  const ImageSource& alpha);

}  // namespace subpix::io
