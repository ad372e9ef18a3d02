// GDALDataset::GetRawBinaryLayout serves only for flat files with a header. VRT lacks it, and for TIFF it
// refuses complex samples and tiles while accepting half floats and strips that were never written.
#include "io/raster/file_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <string_view>
#include <utility>

#include <gdal_priv.h>
#include "core/rect.h"
#include "io/paths.h"
#include "io/raster/vrt_sources.h"

namespace subpix::io {
namespace {

// TIFF, from the block positions that GDAL gives as metadata.

Size block_count(GDALRasterBand& band) {
  return tiles_under(whole({band.GetYSize(), band.GetXSize()}), block_size(band)).size();
}

std::vector<Index> tiff_block_starts(GDALRasterBand& band) {
  const Size count = block_count(band);
  std::vector<Index> starts;
  starts.reserve(count.area());
  for (Index k = 0; k < count.area(); ++k) {
    starts.push_back(tiff_block(band, "OFFSET", k / count.cols, k % count.cols));
  }
  return starts;
}

std::optional<FileLayout> tiff_layout(GDALDataset& dataset, int number) {
  GDALRasterBand& band = *dataset.GetRasterBand(number);
  if (!metadata(dataset, "COMPRESSION", "IMAGE_STRUCTURE").empty() ||
      !metadata(dataset, "SOURCE_COLOR_SPACE", "IMAGE_STRUCTURE").empty() ||
      !metadata(band, "NBITS", "IMAGE_STRUCTURE").empty()) {
    return std::nullopt;
  }
  const bool interleaved = metadata(dataset, "INTERLEAVE", "IMAGE_STRUCTURE") == "PIXEL";
  const Index bytes = GDALGetDataTypeSizeBytes(band.GetRasterDataType());
  const Index pixel_bytes = interleaved ? bytes * dataset.GetRasterCount() : bytes;
  const Size block = block_size(band);
  std::vector<Index> starts = tiff_block_starts(band);
  // A short first block means samples packed more tightly than GDAL's type, such as complex half floats.
  if (std::ranges::count(starts, 0) > 0 || tiff_block(band, "SIZE", 0, 0) < block.area() * pixel_bytes) {
    return std::nullopt;
  }
  if (interleaved) {
    for (Index& start : starts) start += (number - 1) * bytes;
  }
  const bool big_endian = std::ifstream(dataset.GetDescription(), std::ios::binary).get() == 'M';
  return FileLayout{.path = dataset.GetDescription(),
                    .type = band.GetRasterDataType(),
                    .byte_order = big_endian ? ByteOrder::big : ByteOrder::little,
                    .block = block,
                    .block_starts = std::move(starts),
                    .pixel_bytes = pixel_bytes,
                    .row_bytes = block.cols * pixel_bytes};
}

}  // namespace

void to_native_order(std::byte* samples, GDALDataType type, ByteOrder order, Index count, Index stride) {
  if (order == kNativeOrder) return;
  const int parts = GDALDataTypeIsComplex(type) != 0 ? 2 : 1;
  const int word = GDALGetDataTypeSizeBytes(type) / parts;
  for (int part = 0; part < parts; ++part) {
    GDALSwapWordsEx(samples + part * word, word, count, static_cast<int>(stride));
  }
}

std::optional<FileLayout> flat_layout(GDALDataset& dataset, int band) {
  GDALDataset::RawBinaryLayout raw;
  if (CSLFindString(kFlatDrivers.data(), dataset.GetDriverName()) < 0 ||
      !metadata(*dataset.GetRasterBand(band), "NBITS", "IMAGE_STRUCTURE").empty() ||
      !dataset.GetRawBinaryLayout(raw)) {
    return std::nullopt;
  }
  return FileLayout{.path = dataset.GetDescription(),
                    .type = raw.eDataType,
                    .byte_order = raw.bLittleEndianOrder ? ByteOrder::little : ByteOrder::big,
                    .block = size_of(dataset),
                    .block_starts = {static_cast<Index>(raw.nImageOffset) + (band - 1) * raw.nBandOffset},
                    .pixel_bytes = raw.nPixelOffset,
                    .row_bytes = raw.nLineOffset};
}

std::optional<FileLayout> vrt_layout(GDALDataset& dataset, const CPLXMLNode* band) {
  const std::string_view order = CPLGetXMLValue(band, "ByteOrder", "");
  if (!EQUAL(CPLGetXMLValue(band, "subClass", ""), "VRTRawRasterBand") ||
      (order != "LSB" && order != "MSB")) {
    return std::nullopt;
  }
  const auto number = [band](const char* key) { return CPLAtoGIntBig(CPLGetXMLValue(band, key, "0")); };
  return FileLayout{.path = vrt_source(dataset, band),
                    .type = GDALGetDataTypeByName(CPLGetXMLValue(band, "dataType", "Byte")),
                    .byte_order = order == "LSB" ? ByteOrder::little : ByteOrder::big,
                    .block = size_of(dataset),
                    .block_starts = {number("ImageOffset")},
                    .pixel_bytes = number("PixelOffset"),
                    .row_bytes = number("LineOffset")};
}

Index end_of(const FileLayout& flat) {
  return flat.block_starts.front() + std::max<Index>(0, (flat.block.rows - 1) * flat.row_bytes) +
         std::max<Index>(0, (flat.block.cols - 1) * flat.pixel_bytes) + GDALGetDataTypeSizeBytes(flat.type);
}

Index end_of_tiff(GDALDataset& dataset) {
  Index end = 0;
  for (GDALRasterBand* band : dataset.GetBands()) {
    const Size count = block_count(*band);
    for (const auto& [i, j] : {Pixel{0, 0}, Pixel{count.rows - 1, count.cols - 1}}) {
      end = std::max(end, tiff_block(*band, "OFFSET", i, j) + tiff_block(*band, "SIZE", i, j));
    }
  }
  return end;
}

std::optional<FileLayout> find_layout(GDALDataset& dataset, int band) {
  return std::move(find_layouts(dataset, {band}).front());
}

std::vector<std::optional<FileLayout>> find_layouts(GDALDataset& dataset, const std::vector<int>& bands) {
  const GdalErrors ignored;
  const bool vrt = driver_name(dataset) == "VRT";
  const CPLXMLTreeCloser tree = vrt ? vrt_tree(dataset) : CPLXMLTreeCloser(nullptr);
  const std::vector<const CPLXMLNode*> nodes = vrt_bands(tree);
  std::vector<std::optional<FileLayout>> layouts;
  for (const int band : bands) {
    std::optional<FileLayout>& layout = layouts.emplace_back();
    if (vrt) {
      if (band <= std::ssize(nodes)) layout = vrt_layout(dataset, nodes[band - 1]);
    } else if (is_local_file(dataset.GetDescription())) {
      layout = driver_name(dataset) == "GTiff" ? tiff_layout(dataset, band) : flat_layout(dataset, band);
    }
    if (layout &&
        (!is_local_file(layout->path) || layout->pixel_bytes < GDALGetDataTypeSizeBytes(layout->type)))
      layout.reset();
  }
  return layouts;
}

Index tiff_block(GDALRasterBand& band, std::string_view what, Index i, Index j) {
  const char* value = band.GetMetadataItem(fmt::format("BLOCK_{}_{}_{}", what, j, i).c_str(), "TIFF");
  return value != nullptr ? CPLAtoGIntBig(value) : 0;
}

bool is_split_strip(GDALDataset& dataset) {
  const GdalErrors ignored;
  GDALRasterBand& band = *dataset.GetRasterBand(1);
  return driver_name(dataset) == "GTiff" && block_size(band).rows == 1 &&
         tiff_block(band, "OFFSET", 0, 0) != 0 && tiff_block(band, "OFFSET", band.GetYSize() - 1, 0) == 0;
}

}  // namespace subpix::io
