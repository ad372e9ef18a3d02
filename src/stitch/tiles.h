// The pixels of a scan's tiles, as registration reads them.
#pragma once

#include <span>
#include <vector>

#include "dsp/cpu/decode.h"
#include "stitch/layout.h"

namespace subpix::stitch {

/// A tile's samples as they are stored, packed in host memory.
struct TileCopy {
  std::vector<char> bytes;
  ImageInfo info;

  [[nodiscard]] ImageView view() const { return {bytes.data(), info}; }
};

[[nodiscard]] TileCopy copy_of(const ImageSource& tile);

/// Writes an area of a real tile as packed rows of float or double, with NaN for missing pixels.
template <class Real>
void decode_packed(const ImageSource& tile, const Rect& area, Real* out) {
  Buffer<std::uint8_t> scratch;
  dsp::cpu::decode_area<Real>(tile, area, {out, area.cols, area}, {}, scratch);
}

/// Returns a reader that checks each tile against the layout as it is opened. The arguments must outlive it.
[[nodiscard]] TileReader checked_reader(std::span<const Tile> tiles, const TileReader& reader);

/// Returns a reader of the means of each tile's bins.
[[nodiscard]] TileReader binned(TileReader reader, int bin);

/// Reads a few tiles of the usual size, from all over the scan. `memory` is the bytes that they may take, or
/// 0 for no limit.
[[nodiscard]] std::vector<TileCopy> read_sample(const Layout& layout, const TileReader& reader, Index memory);

}  // namespace subpix::stitch
