// The directories of a tiled, pyramidal TIFF, which follow its tiles.
//
// libtiff writes one directory's tiles at a time, and must be told beforehand whether a file is a BigTIFF. A
// mosaic's levels arrive interleaved, and only its compressed size says whether it needs to be one.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "subpix/mosaic.h"

namespace subpix::io {

/// Tiles begin here, which leaves room for either kind of header.
inline constexpr Index kTiffHeaderBytes = 16;

/// Where the tiles of one level of one plane lie in the file, row by row.
struct TiffTiles {
  std::vector<Index> offsets;
  std::vector<Index> bytes;
};

struct TiffContents {
  MosaicShape shape;
  bool deflate = false;
  bool predictor = false;  ///< Samples are stored as horizontal differences.
  std::string description;
  std::vector<std::vector<TiffTiles>> tiles;  ///< These are indexed by plane, then by level.
  Index end = kTiffHeaderBytes;               ///< The file position at which the tiles end.
  std::optional<Offset> pixel_size{};         ///< The pixel size is in micrometres.
  /// GDAL's metadata of each plane, or an empty string where it has none.
  std::vector<std::string> gdal_metadata{};
};

struct TiffDirectories {
  std::vector<std::byte> header;
  std::vector<std::byte> trailer;  ///< These bytes go at TiffContents::end.
};

/// Makes a page for each plane, with its smaller levels as SubIFDs. The file is a BigTIFF only if it passes 4
/// GiB.
[[nodiscard]] TiffDirectories tiff_directories(const TiffContents& contents);

}  // namespace subpix::io
