// Where an uncompressed band's samples lie in its file.
#pragma once

#include <cpl_minixml.h>

#include <array>
#include <bit>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/gdal_support.h"
#include "subpix/io/raster.h"

namespace subpix::io {

/// A band stored as a grid of blocks: a TIFF's strips or tiles, or one block for a flat file.
struct FileLayout {
  std::string path;
  GDALDataType type = GDT_Unknown;
  ByteOrder byte_order = ByteOrder::little;
  Size block;
  std::vector<Index> block_starts;  ///< The file position of each block's first sample, row by row.
  Index pixel_bytes = 0;            ///< The step from a sample to the next one across.
  Index row_bytes = 0;  ///< The step to the next sample down. It is negative if rows are stored bottom up.
};

inline constexpr ByteOrder kNativeOrder =
    std::endian::native == std::endian::little ? ByteOrder::little : ByteOrder::big;

/// `stride` is the bytes from one sample to the next.
void to_native_order(std::byte* samples, GDALDataType type, ByteOrder order, Index count, Index stride);

/// GDAL's drivers for flat files with a header, as a null-terminated list.
inline constexpr std::array<const char*, 5> kFlatDrivers = {"ENVI", "ISCE", "ROI_PAC", "EHdr", nullptr};

/// Returns the layout that a flat file's header gives for a band, wherever the file lies.
[[nodiscard]] std::optional<FileLayout> flat_layout(GDALDataset& dataset, int band);

/// Does the same for a raw band of a VRT.
[[nodiscard]] std::optional<FileLayout> vrt_layout(GDALDataset& dataset, const CPLXMLNode* band);

/// Returns the position just past the last byte of a flat file's band.
[[nodiscard]] Index end_of(const FileLayout& flat);

/// Returns the position just past the bands' first and last blocks. Any other that is cut short fails when it
/// is read.
[[nodiscard]] Index end_of_tiff(GDALDataset& dataset);

/// Returns a band's layout if its samples lie in a local file just as GDAL would deliver them.
[[nodiscard]] std::optional<FileLayout> find_layout(GDALDataset& dataset, int band);

/// Does the same for each of `bands`.
[[nodiscard]] std::vector<std::optional<FileLayout>> find_layouts(GDALDataset& dataset,
                                                                  const std::vector<int>& bands);

/// Whether this is a TIFF compressed as a single strip, which GDAL presents as many strips of one row.
[[nodiscard]] bool is_split_strip(GDALDataset& dataset);

/// Returns a TIFF block's "OFFSET" or "SIZE" in bytes, or 0 if it was never written.
[[nodiscard]] Index tiff_block(GDALRasterBand& band, std::string_view what, Index i, Index j);

}  // namespace subpix::io
