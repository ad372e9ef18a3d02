// How the samples of a tile's pages become channels: palettes, alpha, no-data, labels and inverted greys.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/scan/tile_files.h"

namespace subpix::io {

struct StackPages {
  std::vector<Page> pages;
  std::vector<std::string> files;  ///< Every file behind the pages.
  /// Warnings of what is not taken as the file has it. Each is worded to follow a file's name.
  std::vector<std::string> caveats;
};

/// Throws InputError unless the pages are readable, and alike in size and type.
[[nodiscard]] StackPages read_pages(const Stack& stack, TileFiles& files);

/// Decides, for all tiles alike, whether a band that is tagged as alpha is a mask or one more channel, such
/// as near infrared. It is a mask if most of its pixels that are not 0 are fully opaque.
void settle_alpha(std::span<StackPages> tiles);

/// Sets the `integers` and `labels` of a scan that can be read, and whose tiles all store this type.
void note_integers(GDALDataType stored, ScanFiles& scan);

}  // namespace subpix::io
