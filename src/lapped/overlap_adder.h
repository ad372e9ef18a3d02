// Adds tiles up into images, a strip at a time.
#pragma once

#include "lapped/loaded_shots.h"

namespace subpix::lapped {

/// The bytes that a tile adds to one plane.
inline constexpr Index kCellBytes = Index{kTileStride} * kTileStride * sizeof(float);

/// Some rows of an image's tiles with their ring, and planes to add them to.
class OverlapAdder {
 public:
  /// `first` and `end` are rows of tile_grid(image). The planes begin at zero.
  OverlapAdder(Workspace& workspace, Size image, Index first, Index end, int planes);

  /// The tiles that are added, the ring included, as rows and columns of tile_grid().
  [[nodiscard]] const Rect& tiles() const { return tiles_; }
  [[nodiscard]] const Canvas& canvas() const { return canvas_; }

  /// Adds the view's colours to the planes from `plane` on. There is a centre for each of tiles().
  void render(const ShotView& view, const std::vector<Point>& centres, int plane);
  void invert(const TileSpectrum* spectra, int colours);

  /// Copies the image's rows that these tiles complete.
  void copy(int plane, void* to, Index row_bytes) const;
  /// Writes those rows of each plane to its sink, and returns how many of the first plane's pixels are NaN.
  Index deliver(std::span<ImageSink* const> sinks) const;

 private:
  template <class AddTiles>
  void run(AddTiles op);

  Workspace& workspace_;
  Rect tiles_;
  Rect pixels_;
  Canvas canvas_;
};

/// Writes a shot through its kernels, with a sink for each colour, and returns how many of the first colour's
/// pixels are NaN. Any `watch` is advanced by the rows of tiles.
Index render_shot(LoadedShots& loaded, int shot, std::span<ImageSink* const> sinks, Watch* watch);

}  // namespace subpix::lapped
