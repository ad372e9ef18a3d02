// A CSV, MIST's positions or Fiji's: as a layout, and as the positions of a scan. No tile is opened.
#include <cmath>

#include "fuzz/targets.h"
#include "io/scan/layouts/listing.h"
#include "subpix/io/position_files.h"

namespace subpix::fuzz {
namespace {

/// Two tiles side by side, which the input may match by name, folder, series or cell.
io::ScanFiles two_tiles(bool cropped) {
  io::ScanFiles scan;
  scan.tiles = {{{6, 8}, Pixel{0, 0}}, {{6, 8}, Pixel{0, 1}}};
  scan.names = {{"a.tif", scratch() + "/a.tif"}, {"x/b.tif", scratch() + "/x/b.tif", 1}};
  scan.cropped = cropped;
  scan.cells = {0, 0, cropped ? 2 : 1, 2};
  scan.pixel_size = {0.5, 0.5};
  return scan;
}

}  // namespace

void lists(std::string_view input) {
  const std::string path = save("list", input);
  const io::Listing listing = io::list_text(path, {});
  const io::ListedTile& first = listing.entries.at(0);
  promise(first.cell || first.stage, "a tile has a cell or a position");
  for (const io::ListedTile& entry : listing.entries) {
    promise(entry.cell.has_value() == first.cell.has_value() &&
                entry.stage.has_value() == first.stage.has_value(),
            "all tiles are placed alike");
    promise(!entry.name.name.empty() && entry.name.name.find('\n') == std::string::npos,
            "a name is one line");
  }
  if (!first.stage) return;
  const std::vector<Point> positions =
      io::read_positions(path, two_tiles(listing.entries.size() > 2)).positions;
  promise(positions.size() == 2, "each tile gets a position");
  for (const Point position : positions)
    promise(std::isfinite(position.row) && std::isfinite(position.col), "positions are finite");
}

}  // namespace subpix::fuzz
