// Divides a field into pieces within which the motion is continuous.
#pragma once

#include <vector>

#include "field/model/observation.h"

namespace subpix::models {

/// The indices of a piece's windows in Observations::kept, in increasing order.
using Piece = std::vector<Index>;

struct Division {
  std::vector<Piece> pieces;  ///< The largest comes first.
  /// For each observation, whether there is no jump beside it or beside any of its neighbours.
  std::vector<bool> smooth;
};

/// The median on each axis. `values` must not be empty.
[[nodiscard]] Vector median_of(std::span<const Vector> values);

/// The distance in pixels up to which offsets with this variance between them are taken to be the same.
[[nodiscard]] double agreement(double variance);

/// Joins each window to the next measured one along its row and its column, unless the offset jumps there by
/// more than the slope and roughness around them explain.
[[nodiscard]] Division divide(const Observations& all, const Grid& grid);

}  // namespace subpix::models
