#include "io/raster/completeness.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <utility>

#include <gdal_priv.h>
#include "io/formats/classic_netcdf.h"
#include "io/metadata/metadata.h"
#include "io/paths.h"
#include "io/raster/file_layout.h"
#include "io/raster/vrt_sources.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

/// Unlike std::filesystem, this also takes GDAL's virtual paths.
std::optional<Index> file_bytes(const std::string& path) {
  VSIStatBufL status;
  if (VSIStatL(path.c_str(), &status) != 0) return std::nullopt;
  return status.st_size;
}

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

/// GDAL reads a wrong header without complaint, and gives noise.
/// Throws InputError if the header leaves bytes of the file unexplained, or if an ENVI header's type, byte
/// order, interleave or sizes cannot be read. The file has `bytes`, and the header implies `needed`.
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

/// Whether the file's extension agrees with the format that its first bytes suggest.
bool is_named_for_its_signature(const std::string& name) {
  GDALDriverH driver = GDALIdentifyDriverEx(name.c_str(), GDAL_OF_RASTER, nullptr, nullptr);
  const char* known = driver != nullptr ? GDALGetMetadataItem(driver, GDAL_DMD_EXTENSIONS, nullptr) : nullptr;
  return known != nullptr &&
         CPLStringList(CSLTokenizeString(known)).FindString(CPLGetExtension(name.c_str())) >= 0;
}

/// A flat file that is padded or cut short can have a chance signature too, and then fails as that format.
Dataset open_despite_signature(const std::string& name) try {
  return open_dataset(name);
} catch (const InputError&) {
  Dataset flat = try_open(name, kFlatDrivers.data());
  if (!flat || is_named_for_its_signature(name)) throw;
  return flat;
}

/// `name` is what the user opened, and `seen` holds the sources already checked on its behalf.
void require_complete(const std::string& name, GDALDataset& dataset, std::set<std::string>& seen) {
  const auto require = [&name](const std::string& path, Index needed) {
    const Index bytes = file_bytes(path).value_or(needed);
    if (bytes >= needed) return;
    throw InputError(fmt::format("{}: truncated: {} has {} bytes of {}", name,
                                 path == name ? "the file" : path, bytes, needed));
  };

  const auto require_source = [&](const std::string& path) {
    if (!is_local_file(path) || !seen.insert(fs::canonical(path)).second) return;
    if (const Dataset source = try_open_source(path)) {
      require_complete(name, *source, seen);
    } else {
      require_driver(path);
    }
  };

  for (const std::string& path : whole_sources(dataset)) require_source(path);
  if (const auto flat = flat_layout(dataset, dataset.GetRasterCount())) {
    const Index bytes = file_bytes(flat->path).value_or(end_of(*flat));
    // Without a file's own driver, GDAL takes the header of any namesake for its own.
    if (bytes != end_of(*flat)) require_driver(flat->path);
    require_sound_header(name, dataset, *flat, bytes, end_of(*flat));
    require(flat->path, end_of(*flat));
  } else if (driver_name(dataset) == "GTiff" && is_local_file(dataset.GetDescription())) {
    require(dataset.GetDescription(), end_of_tiff(dataset));
  } else if (driver_name(dataset) == "netCDF") {
    if (const CPLStringList files(dataset.GetFileList()); !files.empty()) {
      std::ifstream file(files[0], std::ios::binary);
      require(files[0], end_of_classic_netcdf(file));
    }
  } else if (driver_name(dataset) == "VRT") {
    const CPLXMLTreeCloser tree = vrt_tree(dataset);
    for (const CPLXMLNode* band : vrt_bands(tree)) {
      if (const auto raw = vrt_layout(dataset, band)) require(raw->path, end_of(*raw));
      for (const CPLXMLNode* node = band->psChild; node != nullptr; node = node->psNext)
        require_source(vrt_source(dataset, node));
    }
  }
}

}  // namespace

// Samples can begin with another format's signature by chance, and such a header outranks that.
Dataset open_flat(const std::string& name) {
  if (!is_local_file(name)) return nullptr;
  Dataset dataset = try_open(name, kFlatDrivers.data());
  if (!dataset) return nullptr;
  const auto last = flat_layout(*dataset, dataset->GetRasterCount());
  return last && end_of(*last) == file_bytes(name) ? std::move(dataset) : nullptr;
}

Dataset open_complete(const std::string& name) {
  const GdalErrors ignored;
  Dataset dataset = open_flat(name);
  if (!dataset) dataset = open_despite_signature(name);
  std::set<std::string> seen;
  require_complete(name, *dataset, seen);
  return dataset;
}

}  // namespace subpix::io
