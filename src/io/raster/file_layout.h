// Where an uncompressed band's samples lie in its file, and whether the file is long enough to hold them.
#pragma once

#include <bit>
#include <optional>
#include <string>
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

/// Opens a flat file whose header accounts for its every byte, whatever its samples begin with. Returns null
/// for any other file.
[[nodiscard]] Dataset open_flat(const std::string& name);

/// Opens `name` and checks that no file behind it is cut short, which GDAL would often read as zeros, or
/// longer than its header says. Throws InputError.
[[nodiscard]] Dataset open_complete(const std::string& name);

/// Returns the dataset's files, and those behind a VRT's sources.
[[nodiscard]] std::vector<std::string> files_behind(GDALDataset& dataset);

/// Returns the files behind the sources of each band of a VRT. The list is empty for any other dataset.
[[nodiscard]] std::vector<std::vector<std::string>> files_behind_bands(GDALDataset& dataset);

/// Whether this is a VRT over bare netCDF variables that says nothing of which way is up: it has no place on
/// a map, and takes all their rows. It may reach them through `most_depth` VRTs, itself included.
[[nodiscard]] bool is_view_of_bare_netcdf(GDALDataset& dataset, int most_depth = 4);

/// Returns a band's layout if its samples lie in a local file just as GDAL would deliver them.
[[nodiscard]] std::optional<FileLayout> find_layout(GDALDataset& dataset, int band);

/// Does the same for each of `bands`.
[[nodiscard]] std::vector<std::optional<FileLayout>> find_layouts(GDALDataset& dataset,
                                                                  const std::vector<int>& bands);

/// Whether this is a TIFF compressed as a single strip, which GDAL presents as many strips of one row.
[[nodiscard]] bool is_split_strip(GDALDataset& dataset);

}  // namespace subpix::io
