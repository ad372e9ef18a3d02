#include "io/raster/chunks/deflate_check.h"

#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <new>
#include <vector>

#include <cpl_vsi.h>
#include <gdal_priv.h>
#include "core/rect.h"
#include "io/raster/chunks/chunk_index.h"
#include "io/raster/file_layout.h"

namespace subpix::io {
namespace {

/// The file behind a name such as "GTIFF_DIR:2:a.tif" or "GTIFF_DIR:off:8:a.tif".
std::string file_of_page(const std::string& name) {
  if (!STARTS_WITH_CI(name.c_str(), "GTIFF_DIR:")) return name;
  return name.substr(name.find(':', name.find_first_of("0123456789")) + 1);
}

/// A TIFF whose fill order is reversed stores no such header, and is not checked.
bool has_zlib_header(std::span<const unsigned char> stored) {
  constexpr int kDeflate = 8;
  return stored.size() >= 2 && stored[0] % 16 == kDeflate && (256 * stored[0] + stored[1]) % 31 == 0;
}

}  // namespace

void require_sound_deflate(const std::string& name, GDALDataset& dataset, std::span<const int> bands,
                           const Rect& area) {
  if (driver_name(dataset) != "GTiff" || metadata(dataset, "COMPRESSION", "IMAGE_STRUCTURE") != "DEFLATE" ||
      is_split_strip(dataset))
    return;
  const bool interleaved = metadata(dataset, "INTERLEAVE", "IMAGE_STRUCTURE") == "PIXEL";
  GDALRasterBand& first = *dataset.GetRasterBand(bands.front());
  const Size block = block_size(first);
  const Index bytes = block.area() * GDALGetDataTypeSizeBytes(first.GetRasterDataType()) *
                      (interleaved ? dataset.GetRasterCount() : 1);
  const std::unique_ptr<VSILFILE, int (*)(VSILFILE*)> file(
      VSIFOpenL(file_of_page(dataset.GetDescription()).c_str(), "rb"), VSIFCloseL);
  if (bytes > kMostChunkBytes || !file) return;

  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> zlib(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!zlib) throw std::bad_alloc();
  // Damage changes the length a little. A stream that outgrows even this room is a strip that its writer
  // padded.
  const Index room = 2 * bytes + 1024;
  const auto inflated = std::make_unique_for_overwrite<std::byte[]>(room);
  std::vector<unsigned char> stored;
  const Rect blocks = tiles_under(area, block);
  for (const int band : interleaved ? bands.first(1) : bands) {
    for (Index k = 0; k < blocks.area(); ++k) {
      const Pixel cell{blocks.row + k / blocks.cols, blocks.col + k % blocks.cols};
      const auto entry = [&](const char* what) {
        return tiff_block(*dataset.GetRasterBand(band), what, cell.row, cell.col);
      };
      stored.resize(std::min(entry("SIZE"), room));
      if (stored.empty() || VSIFSeekL(file.get(), entry("OFFSET"), SEEK_SET) != 0) continue;
      stored.resize(VSIFReadL(stored.data(), 1, stored.size(), file.get()));
      std::size_t length = 0;
      if (has_zlib_header(stored) &&
          libdeflate_zlib_decompress(zlib.get(), stored.data(), stored.size(), inflated.get(), room,
                                     &length) == LIBDEFLATE_BAD_DATA)
        refuse_chunk(name, {cell.row * block.rows, cell.col * block.cols});
    }
  }
}

}  // namespace subpix::io
