// GDALDataset::GetRawBinaryLayout serves only for flat files with a header. VRT lacks it, and for TIFF it
// refuses complex samples and tiles while accepting half floats and strips that were never written.
#include "io/raster/file_layout.h"

#include <cpl_minixml.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <utility>

#include <gdal_priv.h>
#include "core/rect.h"
#include "io/formats/classic_netcdf.h"
#include "io/gdal_support.h"
#include "io/metadata/metadata.h"
#include "io/paths.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

/// Unlike std::filesystem, this also takes GDAL's virtual paths.
std::optional<Index> file_bytes(const std::string& path) {
  VSIStatBufL status;
  if (VSIStatL(path.c_str(), &status) != 0) return std::nullopt;
  return status.st_size;
}

/// Returns the position just past the last byte of a flat file's band.
Index end_of(const FileLayout& flat) {
  return flat.block_starts.front() + std::max<Index>(0, (flat.block.rows - 1) * flat.row_bytes) +
         std::max<Index>(0, (flat.block.cols - 1) * flat.pixel_bytes) + GDALGetDataTypeSizeBytes(flat.type);
}

// Flat files with a header.

constexpr std::array<const char*, 5> kFlatDrivers = {"ENVI", "ISCE", "ROI_PAC", "EHdr", nullptr};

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

// VRT, from the XML that GDAL writes for it, in which every default is filled in.

CPLXMLTreeCloser vrt_tree(GDALDataset& dataset) {
  const CSLConstList xml = dataset.GetMetadata("xml:VRT");
  return CPLXMLTreeCloser(xml != nullptr && xml[0] != nullptr ? CPLParseXMLString(xml[0]) : nullptr);
}

std::vector<const CPLXMLNode*> vrt_bands(const CPLXMLTreeCloser& tree) {
  std::vector<const CPLXMLNode*> bands;
  for (const CPLXMLNode* node = tree ? tree->psChild : nullptr; node != nullptr; node = node->psNext) {
    if (node->eType == CXT_Element && EQUAL(node->pszValue, "VRTRasterBand")) bands.push_back(node);
  }
  return bands;
}

/// Returns the file that a raw band or a source names, or an empty string if `node` names none.
std::string vrt_source(GDALDataset& dataset, const CPLXMLNode* node) {
  std::string source = CPLGetXMLValue(node, "SourceFilename", "");
  if (!CPLTestBool(CPLGetXMLValue(node, "SourceFilename.relativeToVRT", "0"))) return source;
  // As in GDAL, a link to a VRT finds the sources beside its target.
  const fs::path vrt = dataset.GetDescription();
  return (is_local_file(vrt) ? fs::canonical(vrt) : vrt).parent_path() / source;
}

/// Opens a source of a VRT without listing its folder, which may hold thousands of other sources.
Dataset try_open_source(const std::string& name) {
  const CPLConfigOptionSetter no_listing("GDAL_DISABLE_READDIR_ON_OPEN", "TRUE",
                                         /*bSetOnlyIfUndefined=*/true);
  return try_open(name, nullptr);
}

/// Returns the name by which GDAL opens a source, which may be such as HDF5:"a.h5"://HH or NETCDF:a.nc:z.
std::string source_name(GDALDataset& dataset, const CPLXMLNode* node) {
  if (std::string path = vrt_source(dataset, node); is_local_file(path)) return path;
  std::string source = CPLGetXMLValue(node, "SourceFilename", "");
  const std::size_t before_file =
      source.find(source.find('"') == std::string::npos && source.starts_with("NETCDF:") ? ':' : '"');
  if (before_file == std::string::npos || source[before_file + 1] == '/' ||
      !CPLTestBool(CPLGetXMLValue(node, "SourceFilename.relativeToVRT", "0")))
    return source;
  return source.insert(before_file + 1, fs::absolute(dataset.GetDescription()).parent_path().string() + "/");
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

// TIFF, from the block positions that GDAL gives as metadata.

/// Returns a block's "OFFSET" or "SIZE" in bytes, or 0 if it was never written.
Index tiff_block(GDALRasterBand& band, std::string_view what, Index i, Index j) {
  const char* value = band.GetMetadataItem(fmt::format("BLOCK_{}_{}_{}", what, j, i).c_str(), "TIFF");
  return value != nullptr ? CPLAtoGIntBig(value) : 0;
}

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

/// Returns the position just past the bands' first and last blocks. Any other that is cut short fails when it
/// is read.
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

// Truncation.

/// Returns the files that a warped or pansharpened VRT, or a DERIVED_SUBDATASET, reads. Its bands name none.
std::vector<std::string> whole_sources(GDALDataset& dataset) {
  const bool special =
      driver_name(dataset) == "VRT" && CPLGetXMLNode(vrt_tree(dataset).get(), "subClass") != nullptr;
  if (!special && driver_name(dataset) != "DERIVED") return {};
  const CPLStringList listed(dataset.GetFileList());
  std::vector<std::string> files;
  for (int k = 0; k < listed.size(); ++k) {
    if (is_local_file(listed[k]) && std::string_view(listed[k]) != dataset.GetDescription())
      files.emplace_back(listed[k]);
  }
  return files;
}

/// Returns the local archive in a name such as /vsizip/a.zip/b.tif, or else an empty string.
std::string archive_of(std::string_view name) {
  for (const std::string_view prefix : {"/vsizip/", "/vsitar/", "/vsigzip/"}) {
    if (!name.starts_with(prefix)) continue;
    name.remove_prefix(prefix.size());
    if (name.starts_with('{')) name = name.substr(1, name.rfind('}') - 1);
    if (name.starts_with("/vsi")) return archive_of(name);
    for (fs::path path = name; path.has_relative_path(); path = path.parent_path()) {
      if (is_local_file(path)) return path;
    }
    break;
  }
  return "";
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

/// Lists the files behind datasets, and opens each source of a VRT only once.
class FileLister {
 public:
  using Files = std::vector<std::string>;

  Files of_dataset(GDALDataset& dataset) {
    const CPLStringList own(dataset.GetFileList());
    Files files(own.List(), own.List() + own.size());
    for (int k = 0; k < own.size(); ++k) {
      if (std::string archive = archive_of(own[k]); !archive.empty()) files.push_back(std::move(archive));
    }
    for (const std::string& path : whole_sources(dataset)) add_source(path, files);
    for (const Files& band : of_bands(dataset)) files.insert(files.end(), band.begin(), band.end());
    std::set<std::string> listed;
    std::erase_if(files, [&](const std::string& file) { return !listed.insert(file).second; });
    return files;
  }

  std::vector<Files> of_bands(GDALDataset& dataset) {
    if (driver_name(dataset) != "VRT") return {};
    std::vector<Files> bands;
    const CPLXMLTreeCloser tree = vrt_tree(dataset);
    for (const CPLXMLNode* band : vrt_bands(tree)) {
      Files& files = bands.emplace_back();
      for (const CPLXMLNode* node = band->psChild; node != nullptr; node = node->psNext) {
        // A subdataset's name is no file, but has one behind it. GDAL lists virtual files itself.
        const std::string name = source_name(dataset, node);
        if (!name.empty() && name.find("/vsi") == std::string::npos) add_source(name, files);
      }
    }
    return bands;
  }

 private:
  void add_source(const std::string& name, Files& files) {
    const auto [entry, is_new] =
        sources_.try_emplace(is_local_file(name) ? fs::canonical(name).string() : name);
    if (const Dataset source = is_new ? try_open_source(name) : nullptr) entry->second = of_dataset(*source);
    files.insert(files.end(), entry->second.begin(), entry->second.end());
  }

  std::map<std::string, Files> sources_;
};

/// Whether a source of a VRT takes all of its `rows`, and fills the VRT's height with them.
bool takes_all_rows(GDALDataset& dataset, const CPLXMLNode* node, int rows) {
  const auto spans = [node](const std::string& rect, int height) {
    return CPLGetXMLNode(node, rect.c_str()) == nullptr ||
           (CPLAtof(CPLGetXMLValue(node, (rect + ".yOff").c_str(), "0")) == 0 &&
            CPLAtof(CPLGetXMLValue(node, (rect + ".ySize").c_str(), "0")) == height);
  };
  return spans("SrcRect", rows) && spans("DstRect", dataset.GetRasterYSize());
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

std::vector<std::string> files_behind(GDALDataset& dataset) {
  const GdalErrors ignored;
  return FileLister().of_dataset(dataset);
}

std::vector<std::vector<std::string>> files_behind_bands(GDALDataset& dataset) {
  const GdalErrors ignored;
  return FileLister().of_bands(dataset);
}

bool is_view_of_bare_netcdf(GDALDataset& dataset, int most_depth) {
  const GdalErrors ignored;
  std::array<double, 6> transform{};
  if (driver_name(dataset) != "VRT" || most_depth == 0 ||
      GDALGetGeoTransform(&dataset, transform.data()) == CE_None || dataset.GetGCPCount() > 0 ||
      dataset.GetMetadata("RPC") != nullptr)
    return false;
  bool any = false;
  const CPLXMLTreeCloser tree = vrt_tree(dataset);
  for (const CPLXMLNode* band : vrt_bands(tree)) {
    if (vrt_layout(dataset, band)) return false;
    for (const CPLXMLNode* node = band->psChild; node != nullptr; node = node->psNext) {
      const std::string name = source_name(dataset, node);
      if (name.empty()) continue;
      const Dataset source = name.find("/vsi") == std::string::npos ? try_open_source(name) : nullptr;
      any = source && takes_all_rows(dataset, node, source->GetRasterYSize()) &&
            (is_bare_netcdf(*source) || is_view_of_bare_netcdf(*source, most_depth - 1));
      if (!any) return false;
    }
  }
  return any;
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

bool is_split_strip(GDALDataset& dataset) {
  const GdalErrors ignored;
  GDALRasterBand& band = *dataset.GetRasterBand(1);
  return driver_name(dataset) == "GTiff" && block_size(band).rows == 1 &&
         tiff_block(band, "OFFSET", 0, 0) != 0 && tiff_block(band, "OFFSET", band.GetYSize() - 1, 0) == 0;
}

}  // namespace subpix::io
