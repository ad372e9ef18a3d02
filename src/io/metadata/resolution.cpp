#include "io/metadata/resolution.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include <gdal_priv.h>
#include "io/formats/tiff_description.h"
#include "io/raster/orientation.h"
#include "io/scan/tile_files.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

/// This item holds a unit of the resolution that is no length, such as the 1/nm of a diffraction pattern.
constexpr const char* kOtherUnitItem = "RESOLUTION_UNIT";

/// Returns the pixel size of the OME image that a page, counted from 0, belongs to.
std::optional<PixelSize> ome_pixel_size(const std::string& path, Index page) try {
  const FileDescription file = TileFiles().describe(path);
  if (!file.ome) return std::nullopt;
  std::optional<PixelSize> size;
  Index latest = -1;
  for (const Index image : images_in(file)) {
    for (const PlaneRun& run : file.ome->images[image].runs) {
      if (run.first_page > page || run.first_page <= latest) continue;
      latest = run.first_page;
      size = file.ome->images[image].pixel_size;
    }
  }
  return size;
} catch (const InputError&) {
  return std::nullopt;  // The pixels can be read without the XML.
}

/// What the first directory of a TIFF says of a page's pixels.
struct Calibration {
  std::optional<PixelSize> pixel_size{};
  std::string unit{};  ///< This is ImageJ's name for the unit of the resolution.
};

Calibration described_calibration(GDALDataset& dataset) {
  constexpr std::string_view kPagePrefix = "gtiff_dir:";
  if (driver_name(dataset) != "GTiff") return {};
  std::string path = dataset.GetDescription();
  Index page = 0;
  Dataset opened;
  if (lower_case(path).starts_with(kPagePrefix)) {
    page = CPLAtoGIntBig(path.substr(kPagePrefix.size()).c_str()) - 1;
    path.erase(0, path.find(':', kPagePrefix.size()) + 1);
    opened = try_open(path, nullptr);
    if (!opened) return {};
  }
  GDALDataset& first = opened ? *opened : dataset;
  const std::string_view description = metadata(first, "TIFFTAG_IMAGEDESCRIPTION");
  if (!is_imagej(description))
    return description.find("<OME") != std::string_view::npos ||
                   description.find(":OME") != std::string_view::npos
               ? Calibration{ome_pixel_size(path, page)}
               : Calibration{};
  const auto pixels = [&](const char* key) { return to_number(metadata(first, key)).value_or(0); };
  return {imagej_pixel_size(description, pixels("TIFFTAG_YRESOLUTION"), pixels("TIFFTAG_XRESOLUTION")),
          std::string(imagej_value(description, "unit").value_or(""))};
}

}  // namespace

Metadata read_resolution(GDALDataset& dataset, Orientation orientation) {
  constexpr double kCentimetre = 1e4;  // This is in micrometres.
  std::string across(metadata(dataset, "TIFFTAG_XRESOLUTION"));
  std::string down(metadata(dataset, "TIFFTAG_YRESOLUTION"));
  MetadataItem unit{"TIFFTAG_RESOLUTIONUNIT", std::string(metadata(dataset, "TIFFTAG_RESOLUTIONUNIT"))};
  Metadata items;
  if (const Calibration stated = described_calibration(dataset); stated.pixel_size) {
    across = fmt::format("{:.9g}", kCentimetre / stated.pixel_size->across);
    down = fmt::format("{:.9g}", kCentimetre / stated.pixel_size->down);
    unit.value = "3 (pixels/cm)";
  } else if (!stated.unit.empty() && !stated.unit.starts_with("pixel")) {
    items.push_back({kOtherUnitItem, valid_utf8(stated.unit)});
  } else if (across == "1" && down == "1") {
    return {};  // Writers give 1 where they know no resolution.
  }
  if (across.empty() || down.empty()) return {};
  if (is_transposed(orientation)) std::swap(across, down);
  items.insert(items.end(), {{"TIFFTAG_XRESOLUTION", across}, {"TIFFTAG_YRESOLUTION", down}});
  if (!unit.value.empty()) items.push_back(unit);
  return items;
}

}  // namespace subpix::io
