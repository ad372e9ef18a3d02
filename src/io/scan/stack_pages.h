// How the samples of a tile's pages become channels: palettes, alpha, no-data and inverted greys.
#pragma once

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

}  // namespace subpix::io
