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

/// Returns where each band's rows lie, one after another. The list is empty unless the file is whole and fits
/// the header.
[[nodiscard]] std::vector<FileLayout> locate_bands(const std::string& path, ImageFormat format,
                                                   const ImageHeader& header);

}  // namespace subpix::io
