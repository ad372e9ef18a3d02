// The netCDF library reads what is missing from a classic file as zeros, and does not say how long one should
// be. The header does: see "File Format Specifications" in the NetCDF User's Guide.
#pragma once

#include <istream>

#include "subpix/geometry.h"

namespace subpix::io {

/// Returns the position just past the last value of a CDF-1, CDF-2 or CDF-5 file, or 0 if it is none of
/// these.
[[nodiscard]] Index end_of_classic_netcdf(std::istream& file);

}  // namespace subpix::io
