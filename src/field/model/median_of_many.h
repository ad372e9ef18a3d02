// The median of a value at each of many windows, which a robust fit needs at every step.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "core/median.h"
#include "subpix/geometry.h"

namespace subpix::models {

/// Returns the median of value_of(k) for each k below `count`, which must be positive. A sample brackets it,
/// so that only a fifth of the values need sorting (Floyd and Rivest 1975).
template <class ValueOf>
[[nodiscard]] double median_of_many(Index count, const ValueOf& value_of) {
  constexpr Index kSampled = 512;
  constexpr Index kMargin = 48;  // The median's rank in the sample has a standard deviation of 11.
  const auto values = std::make_unique_for_overwrite<double[]>(count);
  if (count >= 8 * kSampled) {
    std::array<double, kSampled> sample{};
    for (Index k = 0; k < kSampled; ++k) sample[k] = value_of(k * count / kSampled);
    const auto ranked = [](std::span<double> some, Index rank) {
      std::ranges::nth_element(some, some.begin() + rank);
      return some[rank];
    };
    const double low = ranked(sample, kSampled / 2 - kMargin);
    const double high = ranked(sample, kSampled / 2 + kMargin);
    Index below = 0;
    Index within = 0;
    for (Index k = 0; k < count; ++k) {
      const double value = values[within] = value_of(k);
      below += static_cast<Index>(value < low);
      within += static_cast<Index>(value >= low) & static_cast<Index>(value <= high);
    }
    if (const Index rank = count / 2 - below; rank > 0 && rank < within) {
      const double upper = ranked({values.get(), values.get() + within}, rank);
      return count % 2 == 1 ? upper : (upper + *std::max_element(values.get(), values.get() + rank)) / 2;
    }
  }
  for (Index k = 0; k < count; ++k) values[k] = value_of(k);
  return median(std::span(values.get(), count));
}

}  // namespace subpix::models
