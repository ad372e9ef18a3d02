#include "io/metadata/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include <gdal_priv.h>
#include "io/field/field_format.h"
#include "io/metadata/resolution.h"
#include "io/refusals.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

/// The beginnings of the names of items that describe a file's storage, values or making, and so are untrue
/// of a file that is computed from it.
constexpr std::array kNotInherited = {"AREA_OR_POINT",
                                      "Band_",
                                      "EXIF_MakerNote",
                                      "EXIF_Orientation",
                                      "EXIF_PixelXDimension",
                                      "EXIF_PixelYDimension",
                                      "NETCDF_DIM_EXTRA",
                                      "NODATA_VALUES",
                                      "SETTING_",
                                      "STATISTICS_",
                                      "SUBPIX_",
                                      "TIFFTAG_IMAGEDESCRIPTION",
                                      "TIFFTAG_MAXSAMPLEVALUE",
                                      "TIFFTAG_MINSAMPLEVALUE",
                                      "TIFFTAG_RESOLUTIONUNIT",
                                      "TIFFTAG_SOFTWARE",
                                      "TIFFTAG_XRESOLUTION",
                                      "TIFFTAG_YRESOLUTION",
                                      "_FillValue",
                                      "_Unsigned",
                                      "missing_value",
                                      "valid_"};

/// Keys of an ENVI header that describe its own storage or grid, or that GDAL reports in another form.
constexpr std::array kEnviOwnKeys = {"band_names",
                                     "bands",
                                     "byte_order",
                                     "class_lookup",
                                     "class_names",
                                     "classes",
                                     "coordinate_system_string",
                                     "data_gain_values",
                                     "data_ignore_value",
                                     "data_offset_values",
                                     "data_type",
                                     "default_bands",
                                     "description",
                                     "file_compression",
                                     "file_type",
                                     "geo_points",
                                     "header_offset",
                                     "interleave",
                                     "lines",
                                     "major_frame_offsets",
                                     "map_info",
                                     "minor_frame_offsets",
                                     "pixel_size",
                                     "projection_info",
                                     "rpc_info",
                                     "samples",
                                     "wavelength_units",
                                     "x_start",
                                     "y_start"};

/// Keys of an ENVI header that list a number for each band.
constexpr std::array kEnviBandKeys = {
    "wavelength",      "fwhm", "bbl", "data_reflectance_gain_values", "data_reflectance_offset_values",
    "solar_irradiance"};

bool is_among(const std::string& key, std::span<const char* const> keys) {
  return std::ranges::any_of(keys, [&](const char* other) { return EQUAL(key.c_str(), other); });
}

void add_inherited(GDALMajorObject& object, const char* domain, Metadata& items) {
  for (MetadataItem& item : read_domain(object, domain)) {
    const auto begins = [&](const char* start) { return item.name.starts_with(start); };
    if (item.value.empty() || std::ranges::any_of(kNotInherited, begins)) continue;
    // The attributes of netCDF's variables describe its grid, or are given again for the band.
    if (item.name.find('#') != std::string::npos && !begins("NC_GLOBAL#")) continue;
    if (item.domain == "ENVI" && (is_among(item.name, kEnviOwnKeys) || is_among(item.name, kEnviBandKeys)))
      continue;
    items.push_back({valid_utf8(item.name), valid_utf8(item.value), domain});
  }
}

/// GDAL gives wavelengths and widths in micrometres for formats that have no items like ENVI's.
void add_envi_wavelength(BandLabel& band) {
  const std::string* centre = find_item(band.metadata, "CENTRAL_WAVELENGTH_UM", "IMAGERY");
  if (centre == nullptr || find_item(band.metadata, "wavelength") != nullptr) return;
  Metadata items{{"wavelength", *centre}, {"wavelength_units", "Micrometers"}};
  if (const std::string* width = find_item(band.metadata, "FWHM_UM", "IMAGERY"))
    items.push_back({"fwhm", *width});
  band.metadata.insert(band.metadata.end(), items.begin(), items.end());
}

/// GDAL adds the wavelength to the name of an ENVI band each time that it reads one.
std::string without_wavelength(const BandLabel& band) {
  const std::string* wavelength = find_item(band.metadata, "wavelength");
  const std::string* units = find_item(band.metadata, "wavelength_units");
  if (wavelength == nullptr) return band.name;
  const std::string added = units != nullptr ? *wavelength + " " + *units : *wavelength;
  if (band.name == added) return "";
  const std::string ending = " (" + added + ")";
  return band.name.ends_with(ending) ? band.name.substr(0, band.name.size() - ending.size()) : band.name;
}

/// Returns ENVI's list of the bands' values, or an empty string unless every band has a number under this
/// key.
std::string envi_list(const std::vector<BandLabel>& bands, const char* key) {
  constexpr std::size_t kPerLine = 8;  // GDAL limits the length of a line.
  std::string list;
  for (std::size_t k = 0; k < bands.size(); ++k) {
    const std::string* value = find_item(bands[k].metadata, key);
    if (value == nullptr || CPLGetValueType(value->c_str()) == CPL_VALUE_STRING) return "";
    list += (k == 0 ? "{" : k % kPerLine == 0 ? ",\n " : ", ") + *value;
  }
  return list + "}";
}

constexpr const char* kVersionItem = "SUBPIX_IMAGE_VERSION";
constexpr int kImageVersion = 1;

const char* settings_domain(GDALDataset& dataset) {
  return driver_name(dataset) == "ENVI" ? "ENVI" : "";
}

/// CPLEscapeString would leave a plus sign, which CPLUnescapeString takes for a space.
std::string percent_coded(const std::string& text) {
  std::string coded;
  for (const unsigned char letter : text) {
    const bool plain = letter > ' ' && letter < 127 && std::strchr("%+={}&<>\"\\", letter) == nullptr;
    plain ? coded += static_cast<char>(letter) : coded += fmt::format("%{:02X}", letter);
  }
  return coded;
}

}  // namespace

Metadata read_domain(GDALMajorObject& object, const char* domain) {
  Metadata items;
  for (CSLConstList item = object.GetMetadata(domain); item != nullptr && *item != nullptr; ++item) {
    const std::string text = *item;
    if (const std::size_t equals = text.find('='); equals != std::string::npos)
      items.push_back({text.substr(0, equals), text.substr(equals + 1), domain});
  }
  return items;
}

void write_items(GDALMajorObject& object, const Metadata& items) {
  for (const auto& [name, value, domain] : items)
    object.SetMetadataItem(name.c_str(), value.c_str(), domain.c_str());
}

const std::string* find_item(const Metadata& items, std::string_view name, std::string_view domain) {
  const auto found = std::ranges::find_if(
      items, [&](const MetadataItem& item) { return item.name == name && item.domain == domain; });
  return found != items.end() ? &found->value : nullptr;
}

void read_metadata(GDALDataset& dataset, Frame& frame) {
  // An image that had a field's items would pass for a field.
  if (is_field(dataset)) return;
  frame.grid_metadata = read_resolution(dataset, frame.orientation);
  // In a TIFF with this item, GDAL 3.6 reads control points a whole pixel from where it wrote them.
  if (metadata(dataset, GDALMD_AREA_OR_POINT) == GDALMD_AOP_POINT &&
      frame.georeference.control_points.empty())
    frame.grid_metadata.push_back({GDALMD_AREA_OR_POINT, GDALMD_AOP_POINT});
  for (const char* domain : {"", "IMAGERY", "ENVI"}) add_inherited(dataset, domain, frame.metadata);
}

std::vector<BandLabel> read_labels(GDALDataset& dataset) {
  std::vector<BandLabel> labels;
  for (GDALRasterBand* band : dataset.GetBands()) {
    BandLabel& label = labels.emplace_back(
        BandLabel{band->GetDescription(), band->GetUnitType(), band->GetScale(), band->GetOffset()});
    if (const GDALColorInterp role = band->GetColorInterpretation();
        role >= GCI_RedBand && role != GCI_AlphaBand)
      label.colour = GDALGetColorInterpretationName(role);
    for (const char* domain : {"", "IMAGERY"}) add_inherited(*band, domain, label.metadata);
  }
  for (const char* key : kEnviBandKeys) {
    const CPLStringList values(
        CSLTokenizeString2(std::string(metadata(dataset, key, "ENVI")).c_str(), "{}, \t", 0));
    for (int k = 0; values.size() == std::ssize(labels) && k < values.size(); ++k) {
      if (find_item(labels[k].metadata, key) == nullptr) labels[k].metadata.push_back({key, values[k]});
    }
  }
  return labels;
}

void write_label(GDALRasterBand& band, const BandLabel& label) {
  if (!label.name.empty()) band.SetDescription(label.name.c_str());
  if (!label.unit.empty()) band.SetUnitType(label.unit.c_str());
  if (!label.colour.empty())
    band.SetColorInterpretation(GDALGetColorInterpretationByName(label.colour.c_str()));
  if (label.scale != 1) band.SetScale(label.scale);
  if (label.offset != 0) band.SetOffset(label.offset);
  write_items(band, label.metadata);
}

std::string envi_text(std::string name) {
  constexpr std::string_view kMarks = ",{}\r\n";
  constexpr std::string_view kStandIns = ";()  ";
  for (char& letter : name) {
    if (const std::size_t k = kMarks.find(letter); k != std::string_view::npos) letter = kStandIns[k];
  }
  return name;
}

ImageHeader in_envi_terms(ImageHeader header) {
  for (MetadataItem& item : header.metadata) {
    // A line end would begin another key.
    if (item.domain == "ENVI")
      std::ranges::replace_if(
          item.value, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  }
  for (BandLabel& band : header.bands) add_envi_wavelength(band);
  const bool has_wavelengths = !envi_list(header.bands, "wavelength").empty();
  for (BandLabel& band : header.bands)
    band.name = envi_text(has_wavelengths ? without_wavelength(band) : band.name);
  for (const char* key : kEnviBandKeys) {
    if (const std::string list = envi_list(header.bands, key); !list.empty())
      header.metadata.push_back({key, list, "ENVI"});
  }
  const std::string* units = find_item(header.bands.front().metadata, "wavelength_units");
  if (units == nullptr) units = find_item(header.metadata, "wavelength_units");
  if (has_wavelengths && units != nullptr)
    header.metadata.push_back({"wavelength_units", envi_text(*units), "ENVI"});
  return header;
}

void write_image_settings(GDALDataset& dataset, const ImageSettings& settings) {
  const char* domain = settings_domain(dataset);
  dataset.SetMetadataItem(kVersionItem, std::to_string(kImageVersion).c_str(), domain);
  // Values are coded as in a URL, since an ENVI header cannot quote, and a TIFF's metadata must be UTF-8.
  for (const auto& [name, value] : settings)
    dataset.SetMetadataItem(fmt::format("{}{}", kSettingPrefix, name).c_str(), percent_coded(value).c_str(),
                            domain);
}

ImageSettings read_image_settings(GDALDataset& dataset) {
  ImageSettings settings;
  for (const MetadataItem& item : read_domain(dataset, settings_domain(dataset))) {
    if (!item.name.starts_with(kSettingPrefix)) continue;
    settings.emplace_back(item.name.substr(kSettingPrefix.size()),
                          GdalText(CPLUnescapeString(item.value.c_str(), nullptr, CPLES_URL)).get());
  }
  return settings;
}

void require_known_version(const std::string& name, GDALDataset& dataset) {
  const std::string found(metadata(dataset, kVersionItem, settings_domain(dataset)));
  if (CPLAtof(found.c_str()) > kImageVersion)
    refuse_version(name, "subpix's images", found, std::to_string(kImageVersion));
}

}  // namespace subpix::io
