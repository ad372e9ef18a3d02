// GAMMA's image parameter file, as written beside an SLC or MLI: one "key: value unit" to a line.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "subpix/geometry.h"

namespace subpix::io {

/// Real parameter files hold under 20 kB.
inline constexpr std::size_t kMaxGammaParBytes = 1 << 20;

struct GammaPar {
  Size size;           ///< Each side is from 1 to 2^31 - 1.
  std::string format;  ///< The sample format as the file spells it, such as "FCOMPLEX".
  std::string dtype;   ///< That format as one of raw_dtypes().
  Index line_header_bytes = 0;
};

/// `name` serves only in messages. Throws InputError.
[[nodiscard]] GammaPar parse_gamma_par(std::string_view text, std::string_view name);

}  // namespace subpix::io
