#include "mosaic/twin.h"

#include <algorithm>
#include <cmath>

namespace subpix::test {
namespace {

/// Positions count to 1/4096 pixel.
double snapped(double position) {
  return std::round(position * 4096) / 4096;
}

Index nearest(double position) {
  return static_cast<Index>(std::floor(position + 0.5));
}

/// Interpolates value(k) at `position`, on an axis of `length`. The nearest sample stands in for missing
/// ones.
template <class Value>
double along(const Kernel& kernel, double position, Index length, Value value) {
  const double middle = value(nearest(position));
  if (position == std::floor(position) || std::isnan(middle)) return middle;
  const Place<double> at = place<double>(0, position, kernel.taps());
  double sum = 0;
  for (int tap = 0; tap < kernel.taps(); ++tap) {
    const double own = value(std::clamp<Index>(at.pixel - (kernel.taps() - 1) / 2 + tap, 0, length - 1));
    sum += kernel.view<double>().weight(tap, at.t) * (std::isnan(own) ? middle : own);
  }
  return sum;
}

}  // namespace

Image<double> twin_mosaic(std::span<const Image<double>> tiles, std::span<const Point> positions,
                          const MosaicOptions& options) {
  const Kernel kernel(options.whole_pixels ? KernelOptions{KernelType::nearest} : options.kernel);
  Size size;
  for (std::size_t k = 0; k < tiles.size(); ++k) {
    size = {std::max(size.rows, tiles[k].size.rows - nearest(-snapped(positions[k].row))),
            std::max(size.cols, tiles[k].size.cols - nearest(-snapped(positions[k].col)))};
  }
  Image<double> mosaic(size);
  mosaic.edit(mosaic.all(), [&](double& pixel, Index row, Index col) {
    double sum = 0;
    double weights = 0;
    for (std::size_t k = 0; k < tiles.size(); ++k) {
      const Image<double>& tile = tiles[k];
      const Point at{row - snapped(positions[k].row), col - snapped(positions[k].col)};
      const Index y = nearest(at.row);
      const Index x = nearest(at.col);
      if (y < 0 || x < 0 || y >= tile.size.rows || x >= tile.size.cols || std::isnan(tile(y, x))) continue;
      const double value = along(kernel, at.row, tile.size.rows, [&](Index r) {
        return along(kernel, at.col, tile.size.cols, [&](Index c) { return tile(r, c); });
      });
      const double distances = std::min(x + 1, tile.size.cols - x) * std::min(y + 1, tile.size.rows - y);
      const double weight = options.blend == Blend::linear ? std::pow(distances, options.alpha) : 1;
      if (options.blend == Blend::overlay) sum = weights = 0;
      sum += weight * value;
      weights += weight;
    }
    pixel = weights > 0 ? sum / weights : 0;
  });
  return mosaic;
}

}  // namespace subpix::test
