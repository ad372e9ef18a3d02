// Where the chunks of a local file lie, for the ways of storing them that ChunkDecoder knows.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "io/gdal_support.h"
#include "io/raster/chunks/chunk_decoder.h"

namespace subpix::io {

/// Each thread holds a chunk twice over while it decodes, so larger chunks are left to GDAL.
inline constexpr Index kMostChunkBytes = Index{16} << 20;

/// Throws the InputError for a damaged chunk with this top left pixel.
[[noreturn]] void refuse_chunk(const std::string& name, Pixel corner);

/// The bytes of a file that hold one chunk.
struct ChunkExtent {
  Index position = 0;
  Index bytes = 0;
};

struct ChunkIndex {
  std::string path;
  ChunkFormat format;
  /// Finds the chunk with this top left pixel. It returns nothing if the chunk was never written, or is not
  /// stored as the others are. It throws InputError if GDAL could not decode it either. Several threads may
  /// call it at once.
  std::function<std::optional<ChunkExtent>(Pixel corner)> find;
};

// Each of these takes a dataset of one band, and returns nothing unless decoding its chunks gives exactly
// the samples of `type` that GDAL would. It throws InputError for a file that GDAL would misread.
[[nodiscard]] std::optional<ChunkIndex> index_hdf5(GDALDataset& dataset, SampleType type);
[[nodiscard]] std::optional<ChunkIndex> index_tiff(GDALDataset& dataset, SampleType type);

}  // namespace subpix::io
