// What an image that subpix wrote records of its making: the version of its format, and the run's settings.
#pragma once

#include "io/gdal_support.h"
#include "subpix/io/image_file.h"

namespace subpix::io {

using ImageSettings = decltype(ImageHeader::settings);

void write_image_settings(GDALDataset& dataset, const ImageSettings& settings);
[[nodiscard]] ImageSettings read_image_settings(GDALDataset& dataset);

/// Throws InputError if a later subpix wrote this image, in a version that this one does not know.
void require_known_version(const std::string& name, GDALDataset& dataset);

}  // namespace subpix::io
