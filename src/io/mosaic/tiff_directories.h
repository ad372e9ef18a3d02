// The directories of a tiled, pyramidal TIFF, which follow its tiles.
//
// libtiff writes one directory's tiles at a time, and must be told beforehand whether a file is a BigTIFF. A
// mosaic's levels arrive interleaved, and only its compressed size says whether it needs to be one.
#pragma once

#include <cstddef>
#include <cstdint>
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
  bool predictor = false;  ///< Horizontal differencing.
  std::string description;
  std::vector<std::vector<TiffTiles>> tiles;  ///< By plane, then level.
  Index end = kTiffHeaderBytes;               ///< Of the tiles.
  std::optional<Offset> pixel_size{};         ///< Micrometres.
  std::vector<std::string> gdal_metadata{};   ///< By plane; empty where there is none.
};

struct TiffDirectories {
  std::vector<std::byte> header;
  std::vector<std::byte> trailer;  ///< Goes at TiffContents::end.
};

/// A page for each plane, with its smaller levels as SubIFDs. BigTIFF only if the file passes 4 GiB.
[[nodiscard]] TiffDirectories tiff_directories(const TiffContents& contents);

}  // namespace subpix::io
