// Whatever must be decoded, made safe and cheap to read from many threads.
#pragma once

#include <memory>
#include <vector>

#include "io/gdal_support.h"
#include "io/raster/pixels/band_decoder.h"

namespace subpix::io {

/// Whether the format decodes only from the top down.
[[nodiscard]] bool is_stream(GDALDataset& dataset);

/// Whether reading `bands` bands one by one would go through all of the file's bytes too many times.
[[nodiscard]] bool is_interleaved_cube(GDALDataset& dataset, Index bands);

/// Returns a source for each decoder. They share the open file, and what is decoded from it.
[[nodiscard]] std::vector<std::unique_ptr<ImageSource>> make_decoded_sources(
    Dataset dataset, std::vector<BandDecoder> decoders);

}  // namespace subpix::io
