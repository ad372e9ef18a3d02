#include "lapped/demosaic.h"

#include <algorithm>

#include "core/watch.h"
#include "lapped/overlap_adder.h"

namespace subpix::lapped {

Index demosaic(LoadedShots& loaded, std::span<ImageSink* const> sinks, Watch& watch) {
  using enum FollowEdges::Pass;
  constexpr Index kMargin = FollowEdges::kMargin;
  constexpr Index kStripTiles = 24;  // The planes of a taller strip would leave the cache.
  constexpr Index kBytes = sizeof(float);
  Workspace& workspace = loaded.workspace();
  const Size size = loaded.size();
  const Index pitch = padded(size.cols + 2 * kMargin);
  const Index strip =
      kTileStride * std::min(loaded.strip_rows((FollowEdges::kLayers + 1) * kCellBytes, 1), kStripTiles);
  std::vector<float> finished;
  Index missing = 0;
  for (Index first = 0; first < size.rows; first += strip) {
    const Index rows = std::min(strip, size.rows - first);
    const Index held = rows + 2 * kMargin;
    loaded.cover(static_cast<double>(first), static_cast<double>(first + rows));
    FollowEdges op{balance,
                   loaded.views[0],
                   workspace.reserve<float>(Purpose::canvas, FollowEdges::kLayers * held * pitch),
                   static_cast<int>(first - kMargin),
                   static_cast<int>(held),
                   static_cast<int>(pitch)};
    for (const FollowEdges::Pass pass : {balance, differences, variations, sums, green, opposite, colours}) {
      op.pass = pass;
      workspace.backend->run(op, (held - 2 * Index{FollowEdges::kReach}) * pitch / kTileSide);
    }
    finished.resize(rows * size.cols);
    for (int colour = 0; colour < 3; ++colour) {
      workspace.backend->copy(finished.data(), size.cols * kBytes, op.at(colour, kMargin * (pitch + 1)),
                              pitch * kBytes, size.cols * kBytes, rows);
      if (colour == 0)
        missing += std::ranges::count_if(finished, [](float value) { return std::isnan(value); });
      sinks[colour]->write(first, rows, finished.data());
    }
    watch.advance(ceil_div(rows, kTileStride));
  }
  return missing;
}

}  // namespace subpix::lapped
