#include <algorithm>

#include "core/rect.h"
#include "disparity/products.h"
#include "lapped/surfaces.h"

namespace subpix::disparity {

void write_surfaces(CameraArray& array, const Estimates& estimates, int radius,
                    std::span<ImageSink* const> sinks, Watch& watch) {
  const Size tiles = array.tiles();
  const Index side = 2 * radius + 1;
  const Index count = std::ssize(sinks);
  std::vector<std::vector<ShotPair>> groups;
  for (Baseline& baseline : baselines(array.cameras)) groups.push_back(std::move(baseline.pairs));
  const SurfaceSettings settings{groups, true, {}, array.fat_zero, array.fine_band(), radius};
  // The surfaces of many baselines are large, so only a few rows are held.
  constexpr Index kMostBytes = Index{64} << 20;
  const Index tile_bytes = (count + 1) * side * side * Index{sizeof(float)};
  const Index strip =
      std::min(array.loaded.strip_rows(2 * tile_bytes, count), ceil_div(kMostBytes, tile_bytes * tiles.cols));
  std::vector<Point> centres;
  std::vector<float> surfaces;
  std::vector<float> rows;
  for (Index first = 0; first < tiles.rows; first += strip) {
    const Rect area = overlap({first, 0, strip, tiles.cols}, whole(tiles));
    centres.clear();
    for (int camera = 0; camera < std::ssize(array.cameras); ++camera) {
      for (Index tile = first * tiles.cols; tile < area.end_row() * tiles.cols; ++tile)
        centres.push_back(
            array.centre(camera, {tile / tiles.cols, tile % tiles.cols}, estimates[tile].disparity));
    }
    array.cover(first, area.end_row());
    surfaces.resize(area.area() * count * side * side);
    find_surfaces(array.loaded, settings, centres, surfaces);
    rows.resize(area.area() * side * side);
    for (Index group = 0; group < count; ++group) {
      for (Index line = 0; line < area.rows * side; ++line) {
        for (Index col = 0; col < tiles.cols; ++col) {
          const Index surface = (line / side * tiles.cols + col) * count + group;
          std::copy_n(&surfaces[(surface * side + line % side) * side], side,
                      &rows[(line * tiles.cols + col) * side]);
        }
      }
      sinks[group]->write(first * side, area.rows * side, rows.data());
    }
    watch.advance(area.rows);
  }
}

}  // namespace subpix::disparity
