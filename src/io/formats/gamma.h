// GAMMA's images: big-endian samples in NAME, described by NAME.par. GDAL has no driver for them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "io/raster/file_layout.h"
#include "subpix/geometry.h"

namespace subpix::io {

struct GammaImage {
  FileLayout layout;
  std::string par;
};

/// `name` is the samples or the .par. Returns nothing if it is not GAMMA's. Throws InputError if the two do
/// not fit.
[[nodiscard]] std::optional<GammaImage> find_gamma(const std::string& name);

/// Real parameter files hold under 20 kB.
inline constexpr std::size_t kMaxGammaParBytes = 1 << 20;

/// What the parameter file beside an SLC or MLI says. It has one "key: value unit" to a line.
struct GammaPar {
  Size size;           ///< Each side is from 1 to 2^31 - 1.
  std::string format;  ///< The sample format as the file spells it, such as "FCOMPLEX".
  std::string dtype;   ///< That format as one of raw_dtypes().
  Index line_header_bytes = 0;
};

/// `name` serves only in messages. Throws InputError.
[[nodiscard]] GammaPar parse_gamma_par(std::string_view text, std::string_view name);

}  // namespace subpix::io
