// Whatever needs GDAL to decode it, made safe and cheap to read from many threads.
#pragma once

#include <memory>
#include <vector>

#include "io/band_decoder.h"
#include "io/gdal_support.h"

namespace subpix::io {

[[nodiscard]] std::unique_ptr<ImageSource> make_decoded_source(Dataset dataset, BandDecoder decoder);

/// Whether the format decodes only from the top down.
[[nodiscard]] bool is_stream(GDALDataset& dataset);

/// A source for each decoder. They share one pass through the stream.
[[nodiscard]] std::vector<std::unique_ptr<ImageSource>> make_stream_sources(
    Dataset dataset, std::vector<BandDecoder> decoders);

}  // namespace subpix::io
