#include "io/metadata/image_settings.h"

#include <fmt/format.h>

#include <cstring>

#include <gdal_priv.h>
#include "io/metadata/metadata.h"
#include "io/refusals.h"

namespace subpix::io {
namespace {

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
