// Finds where one burst ends and the next begins, from the products of neighbouring rows.
#pragma once

#include <span>
#include <vector>

#include "bursts/prediction.h"
#include "bursts/row_products.h"

namespace subpix::bursts {

/// The centroid of a whole burst of Sentinel-1's IW mode sweeps from 8.5 to 11.4 cycles per row. These limits
/// leave a margin around that.
inline constexpr double kLeastSweep = 7.5;
inline constexpr double kMostSweep = 12.5;

/// The rows between two seams, or between a seam and the image's edge.
struct Piece {
  RowSpan rows;
  /// Whether its first row is blank, as that of a burst which has not been cut is.
  bool blank_above = false;
  bool blank_below = false;  ///< Whether its last row is blank.
};

/// `rate` is the usual one of the strips, of which there must be at least one.
[[nodiscard]] std::vector<Piece> cut_at_seams(std::span<const Strip> strips, const Predictions& predictions,
                                              Index rows, double rate);

}  // namespace subpix::bursts
