#include "subpix/io/saved_result.h"

#include <cpl_json.h>
#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include <gdal_priv.h>
#include "core/rect.h"
#include "io/field/field_format.h"
#include "io/gdal_support.h"
#include "io/metadata/metadata.h"
#include "io/paths.h"
#include "io/raster/completeness.h"
#include "io/refusals.h"
#include "io/scan/ome_xml.h"

namespace subpix::io {
namespace {

bool is_ome_zarr(const std::string& path) {
  return is_present(path + "/.zattrs");
}

MosaicLevel choose_level(Size full, Index levels, Index pixels, Index side) {
  MosaicLevel level{full, full};
  for (; --levels > 0 && (level.size.area() > pixels || std::max(level.size.rows, level.size.cols) > side);
       level.bin *= 2)
    level.size = {ceil_div(level.size.rows, 2), ceil_div(level.size.cols, 2)};
  return level;
}

void read_channel(GDALRasterBand& band, const std::string& path, MosaicLevel& level) {
  const GdalErrors errors;
  const Size size = level.size;
  // GDAL takes the overview that has this size.
  errors.check(path, "truncated or damaged",
               band.RasterIO(GF_Read, 0, 0, band.GetXSize(), band.GetYSize(),
                             level.channels.emplace_back(size.area()).data(), size.cols, size.rows,
                             GDT_Float32, 0, 0, nullptr));
}

MosaicLevel read_zarr_level(const std::string& path, Index pixels, Index side) {
  const GdalErrors errors;
  CPLJSONDocument attributes;
  errors.check(path, "is not a mosaic", attributes.Load(path + "/.zattrs") ? CE_None : CE_Failure);
  const CPLJSONArray scales = attributes.GetRoot().GetArray("multiscales");
  if (scales.Size() == 0) throw InputError(path + ": is not a mosaic");
  constexpr const char* kLatest = "0.4";
  if (const std::string found = scales[0].GetString("version"); strverscmp(found.c_str(), kLatest) > 0)
    refuse_version(path, "OME-Zarr", found, kLatest);
  const CPLJSONArray channels = attributes.GetRoot().GetArray("omero/channels");
  const bool rgb = channels.Size() == 3 && channels[0].GetString("label") == "Red";
  const auto open = [&](int level, int channel) {
    return open_dataset(fmt::format("ZARR:\"{}\":/{}:{}", path, level, channel));
  };
  MosaicLevel level = choose_level(size_of(*open(0, 0)), scales[0].GetArray("datasets").Size(), pixels, side);
  for (int channel = 0; channel < (rgb ? 3 : 1); ++channel)
    read_channel(*open(std::ilogb(level.bin), channel)->GetRasterBand(1), path, level);
  return level;
}

}  // namespace

SavedResult describe_result(const std::string& path) {
  if (is_ome_zarr(path)) return {SavedResult::Kind::mosaic, ""};
  const GdalErrors ignored;
  const Dataset dataset = open_complete(path);
  const std::string software(metadata(*dataset, "TIFFTAG_SOFTWARE"));
  if (is_field(*dataset)) return {SavedResult::Kind::field, software, read_header(path, *dataset).settings};
  const std::string_view description = metadata(*dataset, "TIFFTAG_IMAGEDESCRIPTION");
  if (description.find("Creator=\"subpix ") != std::string_view::npos && parse_ome(description, path, true))
    return {SavedResult::Kind::mosaic, software};
  SavedResult result{SavedResult::Kind::image, "", read_image_settings(*dataset)};
  for (const auto& [name, value] : result.settings) {
    if (name == "software") result.software = value;
  }
  return result;
}

MosaicLevel read_mosaic_level(const std::string& path, Index pixels, Index side) {
  if (is_ome_zarr(path)) return read_zarr_level(path, pixels, side);
  const GdalErrors ignored;
  const Dataset dataset = open_complete(path);
  MosaicLevel level =
      choose_level(size_of(*dataset), dataset->GetRasterBand(1)->GetOverviewCount() + 1, pixels, side);
  for (GDALRasterBand* band : dataset->GetBands()) read_channel(*band, path, level);
  return level;
}

}  // namespace subpix::io
