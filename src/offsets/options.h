// Checks the options and lays the grid.
#pragma once

#include "core/option_ranges.h"
#include "subpix/offsets.h"

namespace subpix::offsets {

inline constexpr auto kMaxSearch = static_cast<Index>(ranges::kSearch.most);

/// The grid's centres with another window, whose sides differ from its own by even numbers.
[[nodiscard]] constexpr Grid with_window(const Grid& grid, Size window) {
  return {grid.count,
          {grid.start.row - (window.rows - grid.window.rows) / 2,
           grid.start.col - (window.cols - grid.window.cols) / 2},
          grid.step,
          window};
}

/// Some rows of a grid, as a grid of their own.
[[nodiscard]] constexpr Grid rows_of(const Grid& grid, Index first, Index rows) {
  return {{rows, grid.count.cols}, grid.corner(first, 0), grid.step, grid.window};
}

/// Whether the caller left the reach to be found.
[[nodiscard]] inline bool has_open_search(const OffsetsOptions& options) {
  return options.auto_search || options.search == Size{};
}

/// The prefilters that the caller named, or nothing if they are left to be chosen.
[[nodiscard]] std::optional<std::vector<Prefilter>> named_prefilters(const OffsetsOptions& options);

/// Throws OptionError if the options do not suit these kinds of image.
void check_types(const OffsetsOptions& options, SampleType reference, SampleType secondary);

/// Throws OptionError, naming the option, its value and the rule that it breaks.
[[nodiscard]] Grid lay_grid(Size reference, const OffsetsOptions& options);

}  // namespace subpix::offsets
