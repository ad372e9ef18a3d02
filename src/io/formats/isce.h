// ISCE describes a data file in an .xml and a .vrt. GDAL opens only one of the data and its description.
#pragma once

#include <string>

namespace subpix::io {

[[nodiscard]] bool is_isce_xml(const std::string& name);

/// Returns what GDAL must be given to open `name`: the data file for an ISCE .xml, the .vrt for a data file
/// that has nothing else, and otherwise `name`. Throws InputError if an .xml has no data.
[[nodiscard]] std::string name_for_gdal(const std::string& name);

}  // namespace subpix::io
