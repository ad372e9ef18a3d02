// The CPU's kernels.
#pragma once

#include "core/buffer.h"
#include "stitch/match/band_pass.h"
#include "stitch/match/likeness.h"

namespace subpix::stitch::cpu {

/// Writes the treated crop to rows `pitch` apart, each followed by zeros up to a whole vector.
void prepare(const TileView& tile, const Crop& crop, Treatment treatment, float* out, Index pitch,
             Buffer<float>& scratch);
void prepare(const TileView& tile, const Crop& crop, Treatment treatment, double* out, Index pitch,
             Buffer<double>& scratch);

/// Returns the sums over two arrays of `size`, whose rows are `pitch` apart. It reads up to a vector beyond
/// each row.
[[nodiscard]] OverlapSums<double> overlap_sums(const float* first, const float* second, Index pitch,
                                               Size size);
[[nodiscard]] OverlapSums<double> overlap_sums(const double* first, const double* second, Index pitch,
                                               Size size);

}  // namespace subpix::stitch::cpu
