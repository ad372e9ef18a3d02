// A VRT's bands and sources, from the XML that GDAL writes for it, in which every default is filled in.
#pragma once

#include <cpl_minixml.h>

#include <string>
#include <vector>

#include "io/gdal_support.h"

namespace subpix::io {

[[nodiscard]] CPLXMLTreeCloser vrt_tree(GDALDataset& dataset);

[[nodiscard]] std::vector<const CPLXMLNode*> vrt_bands(const CPLXMLTreeCloser& tree);

/// Returns the file that a raw band or a source names, or an empty string if `node` names none.
[[nodiscard]] std::string vrt_source(GDALDataset& dataset, const CPLXMLNode* node);

/// Returns the name by which GDAL opens a source, which may be such as HDF5:"a.h5"://HH or NETCDF:a.nc:z.
[[nodiscard]] std::string source_name(GDALDataset& dataset, const CPLXMLNode* node);

/// Opens a source of a VRT without listing its folder, which may hold thousands of other sources.
[[nodiscard]] Dataset try_open_source(const std::string& name);

/// Returns the files that a warped or pansharpened VRT, or a DERIVED_SUBDATASET, reads. Its bands name none.
[[nodiscard]] std::vector<std::string> whole_sources(GDALDataset& dataset);

}  // namespace subpix::io
