// GAMMA's images: big-endian samples in NAME, described by NAME.par. GDAL has no driver for them.
#pragma once

#include <optional>
#include <string>

#include "io/raster/file_layout.h"

namespace subpix::io {

struct GammaImage {
  FileLayout layout;
  std::string par;
};

/// `name` is the samples or the .par. Returns nothing if it is not GAMMA's. Throws InputError if the two do
/// not fit.
[[nodiscard]] std::optional<GammaImage> find_gamma(const std::string& name);

}  // namespace subpix::io
