// The CPU's kernels.
#pragma once

#include "core/buffer.h"
#include "core/plane.h"
#include "stitch/match/band_pass.h"
#include "stitch/match/likeness.h"

namespace subpix::stitch::cpu {

/// Writes the treated crop to rows `pitch` apart, each followed by zeros up to a whole vector.
template <class Real>
void prepare(const TileView& tile, const Crop& crop, Treatment treatment, Real* out, Index pitch,
             Buffer<Real>& scratch);

/// Returns the sums over two arrays of `size`, whose rows are `pitch` apart. It reads up to a vector beyond
/// each row.
template <class Real>
[[nodiscard]] OverlapSums<double> overlap_sums(const Real* first, const Real* second, Index pitch, Size size);

}  // namespace subpix::stitch::cpu
