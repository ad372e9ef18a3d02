// Compressed chunks, read by position and decoded on the caller's thread. HDF5 would decode them under its
// one lock, and GDAL would open a TIFF for each thread and copy every tile through its cache.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "io/raster/chunks/chunk_index.h"
#include "io/raster/pixels/direct_source.h"

namespace subpix::io {

class ChunkReader {
 public:
  /// Returns null unless the dataset has one band, which is stored in a way that gives samples of `type`
  /// exactly as GDAL would. Errors begin with `name`.
  [[nodiscard]] static std::unique_ptr<ChunkReader> open(const std::string& name, GDALDataset& dataset,
                                                         SampleType type);

  ChunkReader(std::string name, ChunkIndex index, SampleType type);

  /// Fills `out` with `area`, its rows packed. The area begins at the corner of a chunk. Returns false if it
  /// holds a chunk that must be left to GDAL. Throws InputError if one is damaged. Several threads may call
  /// this at once.
  [[nodiscard]] bool read(const Rect& area, std::byte* out) const;

 private:
  class Workspaces;

  std::string name_;
  ChunkIndex index_;
  Index sample_bytes_;
  DirectSource file_;  ///< The whole file, as one row of bytes.
  std::shared_ptr<Workspaces> workspaces_;
};

}  // namespace subpix::io
