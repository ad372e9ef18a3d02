// GDAL's .aux.xml, for what a file's own format cannot hold.
#pragma once

#include <string>

#include "subpix/io/image_file.h"

namespace subpix::io {

inline constexpr const char* kAuxSuffix = ".aux.xml";

/// Reads back the TIFF or ENVI file at `path`, and writes whatever it lacks of the header's place, labels and
/// metadata to an .aux.xml. None is made if it lacks nothing. Messages call the file `name`. Throws Error.
void write_aux_file(const std::string& path, const std::string& name, const ImageHeader& header);

}  // namespace subpix::io
