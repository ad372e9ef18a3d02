// The lossless process of JPEG (ITU-T T.81, annex H), in which most DNGs keep their raw frame. The libjpeg
// that GDAL links on Debian 12 lacks it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::io {

/// Returns the samples row by row, with each pixel's components side by side. Throws InputError if the stream
/// is damaged, is of another process, or has more than `most` samples.
[[nodiscard]] std::vector<std::uint16_t> decode_lossless_jpeg(std::string_view stream, Index most);

}  // namespace subpix::io
