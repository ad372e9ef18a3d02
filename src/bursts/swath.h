// The part of the handling of swaths that is not public.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "subpix/bursts/swath.h"

namespace subpix::bursts {

/// The least number of rows between two seams. It keeps a cell of carriers and its kernels near only one.
inline constexpr Index kLeastRows = 128;

/// Throws InputError unless the swath can describe an image of this size.
void check(const Swath& swath, Size image);

/// Does what find_bursts() does, given the rate of the centroid's sweep to within 0.01 cycles per row
/// squared.
[[nodiscard]] std::shared_ptr<const Swath> find(const ImageSource& image, double rough_rate);

/// The index of the burst that holds a row. Rows beyond the image take the nearest.
[[nodiscard]] std::size_t burst_of(std::span<const Burst> bursts, double row);

}  // namespace subpix::bursts
