// Whatever needs GDAL to decode it, made safe and cheap to read from many threads.
#pragma once

#include <memory>

#include "io/band_decoder.h"
#include "io/gdal_support.h"

namespace subpix::io {

[[nodiscard]] std::unique_ptr<ImageSource> make_decoded_source(Dataset dataset, BandDecoder decoder);

}  // namespace subpix::io
