// Sidecars are files that describe another, such as headers and world files.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <utility>

#include <gdal_priv.h>
#include "io/formats/isce.h"
#include "io/paths.h"
#include "io/raster/file_layout.h"
#include "io/raster/files_behind.h"
#include "io/staging/output_names.h"
#include "subpix/io/output.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

/// Whether `vrt` gives the layout of the bytes in `data`. Any other VRT only refers to the file by name, and
/// stays true of the next file that has it.
bool is_raw_vrt_of(const std::string& vrt, const std::string& data) {
  const Dataset dataset = is_local_file(vrt) ? try_open(vrt, nullptr) : nullptr;
  const auto layout = dataset && dataset->GetRasterCount() > 0 ? find_layout(*dataset, 1) : std::nullopt;
  return layout && is_same_file(layout->path, data);
}

/// Whether `vrt` shows nothing but `data`, with the size and place that it had.
bool is_view_of(const std::string& vrt, const std::string& data) {
  const Dataset dataset = is_local_file(vrt) ? try_open(vrt, nullptr) : nullptr;
  const CPLStringList files(dataset ? dataset->GetFileList() : nullptr);
  return files.size() == 2 && is_same_file(files[1], data);
}

/// Adds those that exist of `start` with each ending, in small letters or in capitals.
void add_existing(std::vector<std::string>& files, const std::string& start,
                  const std::vector<std::string>& endings) {
  for (const std::string& ending : endings) {
    for (const std::string& file :
         {start + CPLString(ending).tolower(), start + CPLString(ending).toupper()}) {
      if (is_local_file(file)) files.push_back(file);
    }
  }
}

/// Returns the sidecars whose names lack the extension of `path`.
std::vector<std::string> sidecars_by_stem(const fs::path& path) {
  const std::string extension = path.extension();
  std::vector<std::string> endings = {".wld", ".tab", ".prj",     ".hdr", ".aux",
                                      ".rrd", ".rpb", "_rpc.txt", ".imd"};
  // The world file of a.tif is a.tfw or a.tifw.
  if (extension.size() > 2)
    endings.insert(endings.end(), {{'.', extension[1], extension.back(), 'w'}, extension + "w"});
  std::vector<std::string> files;
  add_existing(files, fs::path(path).replace_extension(), endings);
  const Dataset image = files.empty() ? nullptr : try_open(path, nullptr);
  if (!image) return {};
  // These endings also belong to vector maps and to other programs, so they count only if GDAL takes them.
  const CPLStringList own(image->GetFileList());
  std::erase_if(files, [&](const std::string& file) {
    const bool world_file =
        file.ends_with('w') || file.ends_with('W') || CPLString(file).tolower().ends_with(".wld");
    return !world_file && std::none_of(own.List(), own.List() + own.size(),
                                       [&](const char* used) { return is_same_file(file, used); });
  });
  return files;
}

bool could_be_samples_of(const fs::path& file, GDALDataset& dataset) {
  const Index bytes = size_of(dataset).area() * dataset.GetRasterCount() *
                      GDALGetDataTypeSizeBytes(dataset.GetRasterBand(1)->GetRasterDataType());
  return !names_other_format(file) && std::cmp_greater_equal(fs::file_size(file), bytes);
}

/// Returns the image other than `path` for which GDAL reads this sidecar, or nothing. Beside a.slc.bip,
/// a.slc.hdr may be that of a.slc or of a.slc.amp.
std::optional<fs::path> other_user(const std::string& sidecar, const fs::path& path) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::absolute(path).parent_path(), error)) {
    const fs::path& other = entry.path();
    const bool namesake =
        other.stem() == path.stem() || other.filename() == path.stem() || other.stem() == path.filename();
    if (!namesake || other.filename() == path.filename() || other.extension() == ".vrt" ||
        !is_local_file(other) || is_same_file(sidecar, other))
      continue;
    const Dataset dataset = try_open(other, nullptr);
    // With a header at hand, GDAL takes any file for ENVI's samples, even a report.
    if (!dataset || (driver_name(*dataset) == "ENVI" && !could_be_samples_of(other, *dataset))) continue;
    if (std::ranges::any_of(files_behind(*dataset),
                            [&](const std::string& used) { return is_same_file(sidecar, used); }))
      return other;
  }
  return {};
}

/// Whether GDAL wrote the file as a mask. Users give that ending to their own rasters too.
bool is_gdal_mask(const std::string& name) {
  const Dataset dataset = try_open(name, nullptr);
  return dataset && !metadata(*dataset, "INTERNAL_MASK_FLAGS_1").empty();
}

}  // namespace

std::vector<std::string> stale_sidecars(const std::string& path) {
  // No raster is written under such a name, which is that of a report or a table.
  if (names_other_format(path)) return {};
  const GdalErrors ignored;
  // GDAL makes these unasked, and takes them for any file of this name.
  std::vector<std::string> files;
  add_existing(files, path, {".msk"});
  std::erase_if(files, std::not_fn(is_gdal_mask));
  if (!files.empty()) add_existing(files, path, {".msk.aux.xml", ".msk.ovr"});
  add_existing(files, path, {".aux.xml", ".ovr", ".ovr.aux.xml"});
  // The others may have been made for the output, unless there is a file that they already describe.
  if (!is_local_file(path)) return files;
  add_existing(files, path, {".hdr", ".rsc", ".aux"});
  if (is_isce_xml(path + ".xml")) files.push_back(path + ".xml");
  if (const std::string vrt = path + ".vrt"; is_raw_vrt_of(vrt, path) || is_view_of(vrt, path))
    files.push_back(vrt);
  if (const std::string vrt = fs::path(path).replace_extension(".vrt"); is_raw_vrt_of(vrt, path))
    files.push_back(vrt);
  std::ranges::move(sidecars_by_stem(path), std::back_inserter(files));
  std::erase_if(files, [&](const std::string& file) { return other_user(file, path).has_value(); });
  std::erase(files, path);
  return files;
}

void require_free_header(const std::string& path) {
  const GdalErrors ignored;
  const std::string header = path + ".hdr";
  if (const auto other = is_local_file(header) ? other_user(header, path) : std::nullopt) {
    throw InputError(fmt::format("{}: its header would replace {}, which describes {}; choose another name",
                                 path, header, other->filename().string()));
  }
}

}  // namespace subpix::io
