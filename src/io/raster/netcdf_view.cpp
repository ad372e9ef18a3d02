#include "io/raster/netcdf_view.h"

#include <array>
#include <string>

#include <gdal_priv.h>
#include "io/raster/file_layout.h"
#include "io/raster/vrt_sources.h"

namespace subpix::io {
namespace {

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

}  // namespace subpix::io
