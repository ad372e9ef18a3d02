// Reads part of an image into planes of floating-point numbers.
#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "core/plane.h"
#include "subpix/image.h"

namespace subpix::dsp::cpu {

/// Fills `area` of `real`, and of `imag` if the image is complex. Missing samples are NaN in both.
template <class Real>
void decode_area(const ImageSource& source, const Rect& area, const Plane<Real>& real,
                 const Plane<Real>& imag, Buffer<std::uint8_t>& scratch);

}  // namespace subpix::dsp::cpu
