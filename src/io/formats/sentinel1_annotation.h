// Reads the bursts of a Sentinel-1 measurement from its annotation.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "subpix/bursts/swath.h"

namespace subpix::io {

/// Returns null if the annotation has no bursts, or is for an image of another size. Throws InputError, which
/// names `path`, if it is damaged.
[[nodiscard]] std::shared_ptr<const Swath> parse_sentinel1_annotation(std::string_view xml,
                                                                      const std::string& path, Size image);

}  // namespace subpix::io
