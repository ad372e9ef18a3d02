// What only a look at the pixels can tell of a scan's tiles.
#pragma once

#include <span>

#include "io/scan/stack_pages.h"

namespace subpix::io {

/// Decides, for all tiles alike, whether a band that is tagged as alpha is a mask or one more channel, such
/// as near infrared. It is a mask if most of its pixels that are not 0 are fully opaque.
void settle_alpha(std::span<StackPages> tiles);

/// Sets the `integers` and `labels` of a scan that can be read, and whose tiles all store this type.
void note_integers(GDALDataType stored, ScanFiles& scan);

}  // namespace subpix::io
