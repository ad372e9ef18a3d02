// The pixels of a scan's tiles, as registration reads them.
#pragma once

#include <span>
#include <vector>

#include "stitch/layout.h"

namespace subpix::stitch {

/// A tile's samples as they are stored, packed in host memory.
struct Copy {
  std::vector<char> bytes;
  ImageInfo info;
};

[[nodiscard]] Copy copy_of(const ImageSource& tile);

/// Returns a reader that checks each tile against the layout as it is opened. The arguments must outlive it.
[[nodiscard]] TileReader checked(std::span<const Tile> tiles, const TileReader& reader);

/// Returns a reader of the means of each tile's bins.
[[nodiscard]] TileReader binned(TileReader reader, int bin);

/// Reads a few tiles of the usual size, from all over the scan. `memory` is the bytes that they may take, or
/// 0 for no limit.
[[nodiscard]] std::vector<Copy> read_sample(const Layout& layout, const TileReader& reader, Index memory);

/// What the sampled tiles share because it is fixed to the sensor: dust, hot pixels, stripes and captions,
/// where they stand out from the specimen. Packed; empty if nothing does.
[[nodiscard]] std::vector<float> fixed_pattern(const std::vector<Copy>& copies);

}  // namespace subpix::stitch
