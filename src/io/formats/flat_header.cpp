#include "io/formats/flat_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include <gdal_priv.h>
#include "io/metadata/metadata.h"

namespace subpix::io {
namespace {

/// Whether GDAL took this value of an ENVI key as it was meant. A remark may follow the first word.
bool is_readable(const std::string& key, const std::string& value, int bands) {
  const std::string word = value.substr(0, value.find_first_of(" \t;"));
  if (EQUAL(key.c_str(), "byte_order")) return word == "0" || word == "1";
  if (EQUAL(key.c_str(), "interleave"))
    return bands == 1 || EQUAL(word.c_str(), "bsq") || EQUAL(word.c_str(), "bil") ||
           EQUAL(word.c_str(), "bip");
  return !word.empty() &&
         std::ranges::all_of(word, [](unsigned char letter) { return std::isdigit(letter) != 0; });
}

/// Says what is wrong with an ENVI header, or nothing if every key that decides the layout was understood.
std::string envi_fault(GDALDataset& dataset) {
  const CPLStringList layout_keys(CSLTokenizeString("byte_order data_type interleave header_offset"));
  for (const MetadataItem& item : read_domain(dataset, "ENVI")) {
    // Some versions of GDAL take the indentation for a part of the key, and so miss it.
    const std::size_t indent = std::min(item.name.find_first_not_of("_\t"), item.name.size());
    std::string key = item.name.substr(indent);
    if (layout_keys.FindString(key.c_str()) < 0) continue;
    const bool readable = is_readable(key, item.value, dataset.GetRasterCount());
    std::ranges::replace(key, '_', ' ');
    if (!readable)
      return fmt::format("its ENVI header gives the {} as '{}', which cannot be read", key, item.value);
    if (indent > 0) return fmt::format("its ENVI header indents '{}', which hides it from GDAL", key);
  }
  return "";
}

}  // namespace

void require_sound_header(const std::string& name, GDALDataset& dataset, const FileLayout& last_band,
                          Index bytes, Index needed) {
  const bool envi = driver_name(dataset) == "ENVI";
  const std::string file = last_band.path == name ? "the file" : last_band.path;
  if (const std::string fault = envi ? envi_fault(dataset) : ""; !fault.empty())
    throw InputError(
        fmt::format("{}: {}; {} has {} bytes, and the header implies {}", name, fault, file, bytes, needed));

  const Index spare = bytes - needed;
  if (spare <= 0) return;
  const Index row_bytes = std::abs(last_band.row_bytes);
  const Index samples_in_row = last_band.block.cols * dataset.GetRasterCount();
  // The last row is padded as the others are.
  if (spare <= row_bytes - samples_in_row * GDALGetDataTypeSizeBytes(last_band.type)) return;
  // ISCE and ROI_PAC describe only the valid rows of some files. Twice the size would mean a wrong type.
  if (!envi && spare % row_bytes == 0 && spare < needed) return;
  throw InputError(fmt::format(
      "{}: too long: {} has {} bytes, but the {}x{} pixels in {} band{} of {} that its header gives take {}",
      name, file, bytes, last_band.block.rows, last_band.block.cols, dataset.GetRasterCount(),
      dataset.GetRasterCount() == 1 ? "" : "s", GDALGetDataTypeName(last_band.type), needed));
}

}  // namespace subpix::io
