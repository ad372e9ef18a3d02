// Images that are computed from another as they are read, and that together move it to another grid. Each
// borrows its arguments, and reads on the calling thread in bounded memory.
#pragma once

#include <memory>

#include "resample/regrid/grid_map.h"
#include "subpix/resample.h"

namespace subpix::resample {

/// Returns the image with its fill missing. Fill is a run of the value that covers a corner. Once it was
/// interpolated, its edge would ring, and matching could not tell it from the scene. Returns null if no
/// corner is constant.
[[nodiscard]] std::unique_ptr<ImageSource> without_fill(const ImageSource& image);

/// Returns a real image without the detail that a coarser grid cannot hold. One pixel of that grid measures
/// `cell` of the image's. Pixel p of the result lies at p * low_pass_spacing(cell) in the image.
[[nodiscard]] std::unique_ptr<ImageSource> low_passed(const ImageSource& image, Offset cell);
[[nodiscard]] Offset low_pass_spacing(Offset cell);

/// Returns one axis of the offsets that take pixel p of an output to map(p + warp(p)) / spacing.
[[nodiscard]] std::unique_ptr<ImageSource> mapped_offsets(const GridMap& map, const Warp& warp, Size output,
                                                          Offset spacing, double Point::*axis);

/// Returns what a ResamplePlan would write at its defaults. The warp must have an offset for each pixel.
[[nodiscard]] std::unique_ptr<ImageSource> warped(const ImageSource& image, const Warp& warp);

/// Returns bytes that are 1 where the nearest sample of a real mask is neither zero nor missing, and 0
/// elsewhere, as beyond the mask.
[[nodiscard]] std::unique_ptr<ImageSource> mapped_mask(const ImageSource& mask, const GridMap& map,
                                                       Size output);

}  // namespace subpix::resample
