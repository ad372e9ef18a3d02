#include "lapped/overlap_adder.h"

#include <algorithm>

#include "core/rect.h"
#include "core/watch.h"
#include "lapped/filters.h"

namespace subpix::lapped {

OverlapAdder::OverlapAdder(Workspace& workspace, Size image, Index first, Index end, int planes)
    : workspace_(workspace),
      tiles_(grown(between(first, 0, end, tile_grid(image).cols), 1, 1)),
      pixels_(between(kTileStride * first, 0, std::min(kTileStride * end, image.rows), image.cols)),
      canvas_{nullptr, tiles_.size()} {
  canvas_.pixels = workspace.reserve<float>(Purpose::canvas, planes * canvas_.area());
  workspace.backend->fill(canvas_.pixels, 0, planes * canvas_.area() * Index{sizeof(float)});
}

template <class AddTiles>
void OverlapAdder::run(AddTiles op) {
  for (op.canvas.quarter = 0; op.canvas.quarter < 4; ++op.canvas.quarter)
    workspace_.backend->run(op, op.canvas.items().area());
}

void OverlapAdder::render(const ShotView& view, const std::vector<Point>& centres, int plane) {
  static const Demosaic kDemosaic = demosaic_filters();
  run(Render{{canvas_.pixels + plane * canvas_.area(), canvas_.tiles},
             view,
             workspace_.upload(Purpose::centres, centres),
             workspace_.upload(Purpose::filter, &kDemosaic, 1)});
}

void OverlapAdder::invert(const TileSpectrum* spectra, int colours) {
  run(Inverse{canvas_, spectra, colours});
}

void OverlapAdder::copy(int plane, void* to, Index row_bytes) const {
  constexpr Index kRing = 12;  // The image begins this many pixels into the ring's first tile.
  constexpr Index kBytes = sizeof(float);
  workspace_.backend->copy(to, row_bytes,
                           canvas_.pixels + plane * canvas_.area() + kRing * (canvas_.pitch() + 1),
                           canvas_.pitch() * kBytes, pixels_.cols * kBytes, pixels_.rows);
}

Index OverlapAdder::deliver(std::span<ImageSink* const> sinks) const {
  std::vector<float> rows(pixels_.area());
  Index missing = 0;
  for (int plane = 0; plane < std::ssize(sinks); ++plane) {
    copy(plane, rows.data(), pixels_.cols * Index{sizeof(float)});
    if (plane == 0) missing = std::ranges::count_if(rows, [](float value) { return std::isnan(value); });
    sinks[plane]->write(pixels_.row, pixels_.rows, rows.data());
  }
  return missing;
}

Index render_shot(LoadedShots& loaded, int shot, std::span<ImageSink* const> sinks, Watch* watch) {
  const auto colours = static_cast<int>(sinks.size());
  const Index strip = loaded.strip_rows((colours + 1) * kCellBytes, 2 * colours);
  Index missing = 0;
  for (Index first = 0; first < loaded.tiles().rows; first += strip) {
    const Index end = std::min(first + strip, loaded.tiles().rows);
    std::vector<Point> centres = tile_centres({kTileStride * (end - first), loaded.size().cols}, 1);
    for (Point& centre : centres) centre.row += static_cast<double>(kTileStride * first);
    loaded.cover(centres.front().row, centres.back().row);
    OverlapAdder adder(loaded.workspace(), loaded.size(), first, end, colours);
    adder.render(loaded.views[shot], centres, 0);
    missing += adder.deliver(sinks);
    if (watch != nullptr) watch->advance(end - first);
  }
  return missing;
}

}  // namespace subpix::lapped
