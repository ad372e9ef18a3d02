// The pixels of a scan's tiles, as registration reads them.
#pragma once

#include <span>
#include <vector>

#include "stitch/layout.h"

namespace subpix::stitch {

/// A tile's samples, packed.
struct Copy {
  std::vector<char> bytes;
  ImageInfo info;
};

[[nodiscard]] Copy copy_of(const ImageSource& tile);

/// Checks each tile against the layout as it is opened. The arguments must outlive the result.
[[nodiscard]] TileReader checked(std::span<const Tile> tiles, const TileReader& reader);

/// Gives the means of each tile's bins.
[[nodiscard]] TileReader binned(TileReader reader, int bin);

/// A few tiles of the usual size, from all over the scan. `memory` is the bytes that they may take, or 0.
[[nodiscard]] std::vector<Copy> read_sample(const Layout& layout, const TileReader& reader, Index memory);

/// What the sampled tiles share because it is fixed to the sensor: dust, hot pixels, stripes and captions,
/// where they stand out from the specimen. Packed; empty if nothing does.
[[nodiscard]] std::vector<float> fixed_pattern(const std::vector<Copy>& copies);

}  // namespace subpix::stitch
