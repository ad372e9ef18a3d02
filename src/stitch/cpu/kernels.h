// The CPU's kernels.
#pragma once

#include "core/buffer.h"
#include "core/plane.h"
#include "stitch/match/likeness.h"
#include "stitch/survey/band_pass.h"

namespace subpix::stitch::cpu {

/// Writes the treated crop to rows `pitch` apart, each followed by zeros up to a whole vector.
template <class Real>
void prepare(const TileView& tile, const Cut& cut, Treatment treatment, Real* out, Index pitch,
             Buffer<Real>& scratch);

/// Returns the sums over two arrays of `size`, whose rows are `pitch` apart. It reads up to a vector beyond
/// each row.
template <class Real>
[[nodiscard]] Tally<double> tally(const Real* first, const Real* second, Index pitch, Size size);

}  // namespace subpix::stitch::cpu
