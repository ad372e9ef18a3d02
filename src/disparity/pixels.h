// Brings the map that was matched to the cells of the result.
#pragma once

#include "disparity/matching.h"
#include "disparity/survey/rectification.h"

namespace subpix::disparity {

/// Where a cell of the result, which is `step` pixels on a side, is centred.
constexpr Point cell_centre(Pixel cell, int step) {
  return {static_cast<double>(step * cell.row) + (step - 1) / 2.0,
          static_cast<double>(step * cell.col) + (step - 1) / 2.0};
}

/// Returns the disparity of each pixel of the result, row by row. `unit` is the map's value for a disparity
/// of 1.
[[nodiscard]] std::vector<float> pixel_disparities(const dense::Picture& map, double unit,
                                                   const Mapping& from_result, Size size);

/// Returns the score of each pixel's tile, or 0 where the pixel has no disparity.
[[nodiscard]] std::vector<float> pixel_confidences(std::span<const float> disparities, Size size,
                                                   const Estimates& tiles);

/// Returns the depth of each cell of the result, which is `step` pixels on a side.
[[nodiscard]] std::vector<float> cell_depths(std::span<const float> disparities, Size cells, int step,
                                             const Rectification& frame);

/// Describes the result's measured cells. The medians of a large one are those of an even sample.
void summarise(DisparityResult& result);

}  // namespace subpix::disparity
