#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <gdal_priv.h>
#include "core/rect.h"
#include "io/paths.h"
#include "io/raster/chunks/chunk_index.h"

namespace subpix::io {
namespace {

/// GDAL has opened the file already, and has reported its faults.
std::unique_ptr<TIFF, void (*)(TIFF*)> open_silently(const char* path) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  const auto ignore = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), ignore, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore, nullptr);
  // "c" keeps a single strip whole, and "m" maps nothing.
  return {TIFFOpenExt(path, "rcm", options.get()), TIFFClose};
}

int short_tag(TIFF* tiff, std::uint32_t number) {
  std::uint16_t value = 0;
  TIFFGetFieldDefaulted(tiff, number, &value);
  return value;
}

}  // namespace

std::optional<ChunkIndex> index_tiff(GDALDataset& dataset, SampleType type) {
  GDALRasterBand& band = *dataset.GetRasterBand(1);
  const std::string_view compression = metadata(dataset, "COMPRESSION", "IMAGE_STRUCTURE");
  ChunkFormat format{block_size(band), sample_bytes(type),
                     compression == "ZSTD" ? ChunkCodec::zstd : ChunkCodec::zlib};
  const Size count = tiles_under(whole(size_of(dataset)), format.size).size();
  // A lone strip may hold more rows than the image has.
  if ((compression != "DEFLATE" && compression != "ZSTD") || count.area() == 1 ||
      band.GetRasterDataType() != gdal_type(type) || !is_local_file(dataset.GetDescription()))
    return std::nullopt;

  const auto file = open_silently(dataset.GetDescription());
  TIFF* const tiff = file.get();
  if (tiff == nullptr || TIFFIsByteSwapped(tiff) != 0 ||
      short_tag(tiff, TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB ||
      short_tag(tiff, TIFFTAG_BITSPERSAMPLE) != 8 * format.sample_bytes)
    return std::nullopt;
  const bool tiled = TIFFIsTiled(tiff) != 0;
  // libtiff leaves the other planes out of such a tile's size, and GDAL then gives wrong samples in silence.
  if (std::uint32_t depth = 1; TIFFGetField(tiff, TIFFTAG_TILEDEPTH, &depth) != 0 && depth > 1) {
    throw InputError(std::string(dataset.GetDescription()) +
                     ": is a volume whose tiles hold several planes; save each plane as a page");
  }
  if ((tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff)) != count.area() ||
      (tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff)) != format.bytes())
    return std::nullopt;
  const int predictor = short_tag(tiff, TIFFTAG_PREDICTOR);
  if (predictor == PREDICTOR_HORIZONTAL && format.sample_bytes <= 4) {
    format.filter = ChunkFilter::differences;
  } else if (predictor != PREDICTOR_NONE) {
    return std::nullopt;
  }

  std::vector<ChunkExtent> extents(count.area());
  for (std::uint32_t k = 0; k < extents.size(); ++k) {
    extents[k] = {static_cast<Index>(TIFFGetStrileOffset(tiff, k)),
                  static_cast<Index>(TIFFGetStrileByteCount(tiff, k))};
  }
  return ChunkIndex{dataset.GetDescription(), format,
                    [extents = std::move(extents), size = format.size, count](Pixel corner) {
                      return extents[corner.row / size.rows * count.cols + corner.col / size.cols];
                    }};
}

}  // namespace subpix::io
