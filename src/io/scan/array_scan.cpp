// A scan whose tiles are the caller's arrays.
#include <fmt/format.h>

#include <algorithm>

#include "io/scan/stack_pages.h"
#include "subpix/error.h"
#include "subpix/io/raster.h"
#include "subpix/io/scan_files.h"

namespace subpix::io {

ScanFiles scan_of(std::vector<Input> arrays, std::vector<Tile> tiles) {
  if (arrays.empty() || arrays.size() != tiles.size())
    throw InputError(fmt::format("there are {} tiles, and places for {}", arrays.size(), tiles.size()));
  ScanFiles scan;
  scan.layout = scan.format = "arrays";
  const std::unique_ptr<Raster> first = open_raster(arrays.front(), {.band = 1, .masks = false});
  scan.type = first->info().type;
  if (is_complex(scan.type)) throw InputError(arrays.front().name + ": is complex, but tiles must be real");
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    const std::unique_ptr<Raster> tile = open_raster(arrays[k], {.band = 1, .masks = false});
    if (!arrays[k].array || tile->info().type != scan.type ||
        tile->picture_bands() != first->picture_bands()) {
      throw InputError(fmt::format("{}: is not an array with the sample type and the channels of {}",
                                   arrays[k].name, arrays.front().name));
    }
    const auto means_alike = [](const BandLabel& a, const BandLabel& b) {
      return a.scale == b.scale && a.offset == b.offset && a.unit == b.unit;
    };
    if (!std::ranges::equal(arrays[k].array->bands, arrays.front().array->bands, means_alike))
      throw InputError(
          fmt::format("{}: has another scale, offset or unit than {}", arrays[k].name, arrays.front().name));
    tiles[k].size = tile->info().size;
    scan.names.push_back({arrays[k].name, ""});
  }
  for (const int band : first->picture_bands()) {
    const BandLabel& label = arrays.front().array->bands[band - 1];
    scan.channels.push_back(!label.name.empty()     ? label.name
                            : !label.colour.empty() ? label.colour
                                                    : fmt::format("Channel {}", band));
    scan.channel_metadata.push_back({.unit = label.unit, .scale = label.scale, .offset = label.offset});
  }
  scan.rgb = scan.channels == std::vector<std::string>{"Red", "Green", "Blue"};
  scan.tiles = std::move(tiles);
  const std::string dtype = arrays.front().array->dtype;
  const bool alike =
      std::ranges::all_of(arrays, [&](const Input& tile) { return tile.array->dtype == dtype; });
  scan.pages = std::make_shared<ScanPages>(ScanPages{{}, std::move(arrays)});
  if (alike) note_integers(GDALGetDataTypeByName(dtype.c_str()), scan);
  return scan;
}

}  // namespace subpix::io
