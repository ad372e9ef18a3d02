// libtiff stops inflating a tile or a strip once its buffer is full, and then never reaches the checksum.
// Damage that lengthens the stream would thus give wrong pixels and no error.
#pragma once

#include <span>
#include <string>

#include "io/gdal_support.h"

namespace subpix::io {

/// Throws InputError, beginning with `name`, if the dataset is a deflate TIFF and a block of these bands
/// under `area` fails its checksum.
void require_sound_deflate(const std::string& name, GDALDataset& dataset, std::span<const int> bands,
                           const Rect& area);

}  // namespace subpix::io
