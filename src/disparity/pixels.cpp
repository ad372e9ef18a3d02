#include "disparity/pixels.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "disparity/dense/maps.h"

namespace subpix::disparity {

std::vector<float> pixel_disparities(const dense::Picture& map, double unit, const Mapping& from_result,
                                     Size size) {
  std::vector<float> values(size.area());
  const auto scale = static_cast<float>(1 / unit);
  parallel_for(size.rows, [&](Index row) {
    float* out = &values[row * size.cols];
    if (!from_result) {
      std::transform(map.row(row), map.row(row) + size.cols, out, [scale](float own) { return scale * own; });
      return;
    }
    for (Index col = 0; col < size.cols; ++col)
      out[col] = scale * dense::sample_surface(
                             map, from_result({static_cast<double>(row), static_cast<double>(col)}));
  });
  return values;
}

std::vector<float> pixel_confidences(std::span<const float> disparities, Size size, const Estimates& tiles) {
  std::vector<float> values(size.area());
  parallel_for(size.rows, [&](Index row) {
    const Estimate* own = &tiles[row / kTileStride * tile_grid(size).cols];
    for (Index col = 0, k = row * size.cols; col < size.cols; ++col, ++k)
      values[k] =
          std::isnan(disparities[k]) ? 0 : clamped(own[col / kTileStride].score, kLeastConfidence, 1.0F);
  });
  return values;
}

std::vector<float> cell_depths(std::span<const float> disparities, Size cells, int step,
                               const Rectification& frame) {
  std::vector<float> values(cells.area());
  parallel_for(cells.rows, [&](Index row) {
    for (Index col = 0, k = row * cells.cols; col < cells.cols; ++col, ++k)
      values[k] = static_cast<float>(
          frame.depth(mapped(frame.from_result, cell_centre({row, col}, step)), disparities[k]));
  });
  return values;
}

}  // namespace subpix::disparity
