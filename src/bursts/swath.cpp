#include "bursts/swath.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "subpix/error.h"

namespace subpix {

double CentroidTable::at(Point p) const {
  const auto bracket = [](const std::vector<double>& nodes, double position) {
    const auto after = static_cast<std::size_t>(std::ranges::upper_bound(nodes, position) - nodes.begin());
    if (after == 0 || after == nodes.size()) return std::pair{after == 0 ? 0 : after - 1, 0.0};
    return std::pair{after - 1, (position - nodes[after - 1]) / (nodes[after] - nodes[after - 1])};
  };
  const auto down = bracket(rows, p.row);
  const auto across = bracket(cols, p.col);
  const auto along = [&](std::size_t i) {
    const double* left = &values[i * cols.size() + across.first];
    return across.second > 0 ? std::lerp(left[0], left[1], across.second) : left[0];
  };
  return down.second > 0 ? std::lerp(along(down.first), along(down.first + 1), down.second)
                         : along(down.first);
}

std::vector<Index> Swath::seams() const {
  std::vector<Index> rows;
  for (std::size_t k = 1; k < bursts.size(); ++k) rows.push_back(bursts[k].first_row);
  return rows;
}

void bursts::check(const Swath& swath, Size image) {
  Index next = 0;
  bool sound = true;
  for (const Burst& burst : swath.bursts) {
    const bool outer = &burst == &swath.bursts.front() || &burst == &swath.bursts.back();
    sound = sound && burst.first_row == next && burst.rows >= (outer ? 1 : kLeastRows) &&
            (burst.valid.empty() || std::ssize(burst.valid) == burst.rows) &&
            std::isfinite(burst.centroid_at({0, 1}) + burst.start.value_or(0));
    next = burst.end_row();
  }
  if (!sound || (!swath.bursts.empty() && next != image.rows))
    throw InputError("the bursts must lie one under another, cover the image, and have finite carriers");

  const auto rises = [](const std::vector<double>& nodes) {
    return std::ranges::adjacent_find(nodes, std::not_fn(std::less{})) == nodes.end();
  };
  const CentroidTable& table = swath.table;
  if (table.values.size() != table.rows.size() * table.cols.size() || !rises(table.rows) ||
      !rises(table.cols))
    throw InputError("a table of centroids needs rising rows and columns, and a value for each pair of them");
}

std::size_t bursts::burst_of(std::span<const Burst> bursts, double row) {
  const auto above = [row](const Burst& burst) { return static_cast<double>(burst.end_row()) <= row; };
  return std::ranges::partition_point(bursts.first(bursts.size() - 1), above) - bursts.begin();
}

}  // namespace subpix
