// What an output's name promises of its format.
#pragma once

#include <string>

#include "subpix/geometry.h"

namespace subpix::io {

/// The name of an output's work folder is the output's, followed by this.
inline constexpr const char* kWorkFolderSuffix = ".subpix-partial";

/// Drops the slash with which shells complete a folder's name.
[[nodiscard]] inline std::string without_slash(const std::string& path) {
  return path.substr(0, path.find_last_not_of('/') + 1);
}

[[nodiscard]] bool names_tiff(const std::string& path);

/// Whether the name ends as the files of a well-known format do that is neither TIFF nor flat binary.
[[nodiscard]] bool names_other_format(const std::string& path);

/// Throws InputError if the name is that of a format other than GeoTIFF or ENVI's band after band.
void require_image_name(const std::string& path, Index bands);

/// Throws InputError if the name is that of a format other than GeoTIFF.
void require_field_name(const std::string& path);

/// Throws InputError if the ENVI header of an output of this name would replace that of another image.
void require_free_header(const std::string& path);

}  // namespace subpix::io
