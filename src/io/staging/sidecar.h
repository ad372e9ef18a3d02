// Sidecars are files that describe another, such as headers and world files.
#pragma once

#include <string>

namespace subpix::io {

/// Throws InputError if the ENVI header of an output of this name would replace that of another image.
void require_free_header(const std::string& path);

}  // namespace subpix::io
