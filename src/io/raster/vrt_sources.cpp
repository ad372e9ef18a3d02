#include "io/raster/vrt_sources.h"

#include <filesystem>
#include <string_view>

#include <gdal_priv.h>
#include "io/paths.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

}  // namespace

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

std::string vrt_source(GDALDataset& dataset, const CPLXMLNode* node) {
  std::string source = CPLGetXMLValue(node, "SourceFilename", "");
  if (!CPLTestBool(CPLGetXMLValue(node, "SourceFilename.relativeToVRT", "0"))) return source;
  // As in GDAL, a link to a VRT finds the sources beside its target.
  const fs::path vrt = dataset.GetDescription();
  return (is_local_file(vrt) ? fs::canonical(vrt) : vrt).parent_path() / source;
}

Dataset try_open_source(const std::string& name) {
  const CPLConfigOptionSetter no_listing("GDAL_DISABLE_READDIR_ON_OPEN", "TRUE",
                                         /*bSetOnlyIfUndefined=*/true);
  return try_open(name, nullptr);
}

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

}  // namespace subpix::io
