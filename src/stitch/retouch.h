// Removes from tiles what would mislead registration. The mosaic never sees these pixels.
#pragma once

#include <span>
#include <vector>

#include "core/message.h"
#include "mosaic/padding.h"
#include "stitch/tiles.h"

namespace subpix::stitch {

/// What a scan's tiles need. Most scans need nothing, and are then searched as they are stored.
struct Retouching {
  /// Lone pixels or small clusters stand far above their neighbours, and outweigh the rest of the fine
  /// detail.
  bool hot_pixels = false;
  /// Rims of one value are taken for padding.
  bool padding = false;
  /// Some tiles have a rim of missing pixels.
  bool missing_rims = false;
  /// A value becomes (value - pedestal) * gain, so that single precision holds its detail.
  double pedestal = 0;
  double gain = 1;
  /// The usual difference between neighbouring pixels, after the gain.
  float noise = 0;
  /// The pixels that are known to be hot, as indices in a packed tile of the size `sensor`.
  std::vector<Index> known_hot{};
  Size sensor{};
  /// The rims' shapes do not settle `padding`. Only the run that chooses the retouching needs this.
  bool padding_in_doubt = false;

  void write(Message& message) const;
  [[nodiscard]] static Retouching read(MessageReader& message);

  [[nodiscard]] bool any() const {
    return hot_pixels || padding || missing_rims || pedestal != 0 || gain != 1;
  }
};

[[nodiscard]] Retouching choose_retouching(std::span<const TileCopy> sample);

/// A retouched copy of a tile, in single precision and in host memory.
class RetouchedTile final : public ImageSource {
 public:
  RetouchedTile(const ImageSource& tile, const Retouching& retouching);

  [[nodiscard]] const ImageInfo& info() const override { return view_.info(); }
  void read(const Rect& area, void* out, Index row_bytes) const override { view_.read(area, out, row_bytes); }

  /// Gives up the pixels, and leaves nothing to read.
  [[nodiscard]] std::vector<float> release() && { return std::move(pixels_); }

  /// The pixels that are invented or missing. A match is refined on the others.
  [[nodiscard]] const mosaic::Padding& padding() const { return padding_; }

 private:
  void fill_padding();

  std::vector<float> pixels_;
  ImageView view_;
  mosaic::Padding padding_;
};

/// Returns a reader of RetouchedTiles, or `reader` itself if the scan needs no retouching.
[[nodiscard]] TileReader retouched(TileReader reader, const Retouching& retouching);

}  // namespace subpix::stitch
