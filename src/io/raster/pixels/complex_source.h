// One complex image from two real ones.
#pragma once

#include <memory>

#include "subpix/io/raster.h"

namespace subpix::io {

/// The result has the real part's no-data value. Throws InputError unless both parts are real, of one size
/// and type.
[[nodiscard]] std::unique_ptr<ImageSource> make_complex_source(std::unique_ptr<Raster> real,
                                                               std::unique_ptr<Raster> imaginary);

}  // namespace subpix::io
