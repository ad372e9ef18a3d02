#include "disparity/pixels.h"

#include <algorithm>
#include <cmath>

#include "core/median.h"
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

void summarise(DisparityResult& result) {
  constexpr Index kSample = 1 << 13;
  DisparitySummary& summary = result.summary;
  const Index cells = result.tiles.area();
  const Index stride = (cells / kSample) | 1;
  std::vector<float> values;
  std::vector<float> scores;
  float least = kInfinity;
  float most = -kInfinity;
  Index kept = 0;
  Index matched = 0;
  for (Index k = 0, wait = 0; k < cells; ++k) {
    const float own = result.disparity[k];
    if (result.confidence[k] == 0) {
      kept += Index{!std::isnan(own)};
      continue;
    }
    ++matched;
    least = lesser(least, own);
    most = greater(most, own);
    if (wait-- > 0) continue;
    wait = stride - 1;
    values.push_back(own);
    scores.push_back(result.confidence[k]);
  }
  summary.kept = kept;
  summary.matched = matched;
  summary.least = summary.median = summary.most = summary.median_confidence = kNan;
  if (values.empty()) return;
  summary.least = least;
  summary.most = most;
  summary.median = median(values);
  summary.median_confidence = median(scores);
}

}  // namespace subpix::disparity
