// What a file says of its picture, bands and making: which of it outputs inherit, and how it is written.
#pragma once

#include <vector>

#include "io/gdal_support.h"
#include "subpix/io/image_file.h"

namespace subpix::io {

/// This begins the name of each item that records one of a run's settings.
inline constexpr std::string_view kSettingPrefix = "SETTING_";

[[nodiscard]] Metadata read_domain(GDALMajorObject& object, const char* domain);

void write_items(GDALMajorObject& object, const Metadata& items);

/// Returns the item's value, or null if there is no such item.
[[nodiscard]] const std::string* find_item(const Metadata& items, std::string_view name,
                                           std::string_view domain = "");

/// Fills in the frame's `metadata` and `grid_metadata`. Its orientation must be set.
void read_metadata(GDALDataset& dataset, Frame& frame);

/// Returns a label for each band of the dataset.
[[nodiscard]] std::vector<BandLabel> read_labels(GDALDataset& dataset);

void write_label(GDALRasterBand& band, const BandLabel& label);

/// Makes a name fit for an ENVI header, which cannot quote: a comma would begin the next band's name, and a
/// brace or a line end would close the list.
[[nodiscard]] std::string envi_text(std::string name);

/// Returns the same header, with what ENVI's own fields can hold moved to the domain from which GDAL writes
/// them.
[[nodiscard]] ImageHeader in_envi_terms(ImageHeader header);

/// An image that subpix wrote records the run's settings, along with the version of its format.
using ImageSettings = decltype(ImageHeader::settings);

void write_image_settings(GDALDataset& dataset, const ImageSettings& settings);
[[nodiscard]] ImageSettings read_image_settings(GDALDataset& dataset);

/// Throws InputError if a later subpix wrote this image, in a version that this one does not know.
void require_known_version(const std::string& name, GDALDataset& dataset);

}  // namespace subpix::io
