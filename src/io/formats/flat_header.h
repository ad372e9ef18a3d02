// Whether a flat file's header can be believed. GDAL reads a wrong one without complaint, and gives noise.
#pragma once

#include <string>

#include "io/raster/file_layout.h"

namespace subpix::io {

/// Throws InputError if the header leaves bytes of the file unexplained, or if an ENVI header's type, byte
/// order, interleave or sizes cannot be read. The file has `bytes`, and the header implies `needed`.
void require_sound_header(const std::string& name, GDALDataset& dataset, const FileLayout& last_band,
                          Index bytes, Index needed);

}  // namespace subpix::io
