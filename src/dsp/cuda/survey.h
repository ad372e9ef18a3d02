// What must be known of an image before it is filtered: its fill and its carriers.
#pragma once

#include <cstdint>

#include "core/cuda/uploader.h"
#include "dsp/carrier.h"
#include "dsp/fill.h"

namespace subpix::dsp::cuda {

using subpix::cuda::DeviceImage;

/// Writes a byte for each pixel of the image's area, packed: non-zero for fill. `fill` begins on a multiple
/// of 16 bytes.
void find_fill(const DeviceImage& image, const FillRule& rule, std::uint8_t* fill, cudaStream_t stream);

/// Writes a carrier for each of `cells`, row by row. The image is complex, and holds their supports.
/// The columns of cells are `stride` apart.
void find_carriers(const DeviceImage& image, Size whole_image, const Rect& cells, int stride,
                   Carrier* carriers, cudaStream_t stream);

}  // namespace subpix::dsp::cuda
