// The median of a few values.
#pragma once

#include <algorithm>
#include <ranges>

namespace subpix {

/// Reorders `values`, which must not be empty.
template <std::ranges::random_access_range Values>
auto median(Values&& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace subpix
