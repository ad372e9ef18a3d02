// SNAP's products: NAME.dim, and a folder NAME.data with an ENVI file for each band. A complex image is two
// bands, i_X and q_X.
#pragma once

#include <optional>
#include <string>

#include "subpix/io/raster.h"

namespace subpix::io {

struct SnapImage {
  std::string first;   ///< An .img file: a real image, or the real part.
  std::string second;  ///< The .img file of the imaginary part, or empty for a real image.
  std::string title;   ///< The image's name, such as "IW1_VV".
  std::string dim;     ///< The .dim file, or empty if the folder has none beside it.
  std::optional<double> no_data;
};

/// `name` is the .dim, the folder, or a band's .img or .hdr. Returns nothing if it is none of these. With a
/// band in `options` it gives one part: the one named, or else I for 1 and Q for 2. Throws InputError if a
/// part is missing, or unless exactly one image fits `options`.
[[nodiscard]] std::optional<SnapImage> find_snap(const std::string& name, const OpenOptions& options);

}  // namespace subpix::io
