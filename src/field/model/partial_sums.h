// Sums over many windows on every thread, whose rounding does not depend on the number of threads.
#pragma once

#include <algorithm>
#include <vector>

#include "core/parallel.h"
#include "core/rect.h"

namespace subpix::models {

/// This many windows are work enough for a task.
inline constexpr Index kWindowsPerTask = 2048;

/// Cuts the indices below `count` into runs of one length, and adds up sum_of(first, end) in their order.
template <class SumOf>
[[nodiscard]] auto sum_in_runs(Index count, Index length, SumOf sum_of) {
  if (count <= length) return sum_of(Index{0}, count);
  std::vector<decltype(sum_of(count, count))> parts(ceil_div(count, length));
  parallel_each(std::ssize(parts),
                [&](Index k) { parts[k] = sum_of(k * length, std::min((k + 1) * length, count)); });
  auto sum = std::move(parts.front());
  for (std::size_t k = 1; k < parts.size(); ++k) sum += parts[k];
  return sum;
}

}  // namespace subpix::models
