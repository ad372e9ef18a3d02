// Filters that judge or replace a window by its neighbours, as the field streams by.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "core/rect.h"
#include "subpix/field.h"

namespace subpix {

/// The distance, in windows, between those that count as neighbours. Neighbours lie at least half a window
/// apart: windows that share most of their pixels share their mistakes too. So the cost for each window is
/// the same on any grid.
[[nodiscard]] constexpr Size neighbour_spacing(const Grid& grid) {
  return {ceil_div(grid.window.rows / 2, grid.step.rows), ceil_div(grid.window.cols / 2, grid.step.cols)};
}

/// Changes a window, given the offsets of its measured neighbours, which it may reorder.
using NeighbourRule = std::function<void(Match& window, std::span<float> down, std::span<float> across)>;

/// This many pixels are added to the neighbours' scatter, so that a very smooth field does not make outliers
/// of noise.
inline constexpr float kScatterFloor = 0.1F;

/// The normalised median test (Westerweel and Scarano 2005).
[[nodiscard]] NeighbourRule reject_outliers(double threshold, float floor = kScatterFloor);

/// Rejects the windows that have too few neighbours for that test.
[[nodiscard]] NeighbourRule reject_loners();

/// Gives a failed window its neighbours' median, unless it was masked.
[[nodiscard]] NeighbourRule fill_holes();

/// Applies a rule to each window and its 5 x 5 neighbours, which the rule sees as they came in. The filter
/// holds only the rows that it needs.
class NeighbourFilter final : public FieldSink {
 public:
  NeighbourFilter(const Grid& grid, NeighbourRule rule, FieldSink& next);

  void write(Index first_row, std::span<const Match> rows) override;

 private:
  [[nodiscard]] Match filtered(Index i, Index j) const;

  Size count_;
  Size spacing_;  ///< See neighbour_spacing().
  NeighbourRule rule_;
  FieldSink& next_;
  std::deque<std::vector<Match>> rows_;
  Index first_held_ = 0;
  Index written_ = 0;
};

/// Applies a rule to a whole field in memory.
[[nodiscard]] Field filtered_by_neighbours(const Field& field, NeighbourRule rule);

}  // namespace subpix
