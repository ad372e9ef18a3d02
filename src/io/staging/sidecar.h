// Files that describe another. For ISCE's .xml and .vrt, GDAL opens only one of the data and its description.
#pragma once

#include <string>

namespace subpix::io {

/// What GDAL must be given to open `name`: the data file for an ISCE .xml, the .vrt for a data file that has
/// nothing else, and otherwise `name`. Throws InputError if an .xml has no data.
[[nodiscard]] std::string name_for_gdal(const std::string& name);

/// Throws InputError if the ENVI header of an output of this name would replace that of another image.
void require_free_header(const std::string& path);

}  // namespace subpix::io
