// Image files with their headers complete and their samples still to come. Those are then written in place,
// so a run that is killed leaves a file that another can finish.
#pragma once

#include <string>
#include <vector>

#include "io/raster/file_layout.h"
#include "subpix/io/image_file.h"

namespace subpix::io {

enum class ImageFormat : std::uint8_t { tiff, envi };

/// ENVI's header goes to `path` + ".hdr". Messages and that header call the file `name`. Throws Error.
void create_blank_image(const std::string& path, const std::string& name, ImageFormat format,
                        const ImageHeader& header);

/// Throws InputError if a later subpix wrote this image, in a version that this one does not know.
void require_known_version(const std::string& name, GDALDataset& dataset);

/// Where each band's rows lie, one after another. Empty unless the file is whole and fits the header.
[[nodiscard]] std::vector<FileLayout> locate_bands(const std::string& path, ImageFormat format,
                                                   const ImageHeader& header);

/// ImageHeader::settings, of an image that was written here.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> read_image_settings(GDALDataset& dataset);

}  // namespace subpix::io
