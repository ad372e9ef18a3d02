#include "io/raster/files_behind.h"

#include <filesystem>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include <gdal_priv.h>
#include "io/paths.h"
#include "io/raster/vrt_sources.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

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

}  // namespace

std::vector<std::string> files_behind(GDALDataset& dataset) {
  const GdalErrors ignored;
  return FileLister().of_dataset(dataset);
}

std::vector<std::vector<std::string>> files_behind_bands(GDALDataset& dataset) {
  const GdalErrors ignored;
  return FileLister().of_bands(dataset);
}

}  // namespace subpix::io
