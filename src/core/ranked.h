// One value of many, by its rank.
#pragma once

#include <algorithm>
#include <ranges>

#include "subpix/geometry.h"

namespace subpix {

/// Returns the value that sorting would put at `rank`, and leaves the lesser ones before it.
template <std::ranges::random_access_range Values>
auto ranked(Values&& values, Index rank) {
  std::nth_element(values.begin(), values.begin() + rank, values.end());
  return values[rank];
}

}  // namespace subpix
