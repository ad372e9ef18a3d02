#include "io/scan/positions/position_scale.h"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "io/scan/tile_set.h"

namespace subpix::io {
namespace {

/// Opens the tile alone, with what its own file states. Returns nothing if that cannot be read.
std::optional<ScanFiles> probe_alone(const TileName& name) try {
  if (std::error_code absent; !std::filesystem::is_regular_file(name.path, absent)) return std::nullopt;
  TileFiles files;
  return probe_tiles({"", {ListedTile{name}}}, {}, {}, files);
} catch (const InputError&) {
  return std::nullopt;
}

bool is_near(double a, double b, double share) {
  return std::abs(a / b - 1) <= share;
}

}  // namespace

Offset position_scale(const ListedTile& entry, const ScanFiles& scan, Index tile) {
  // This share of a pixel size, or of a side that bins do not divide, is put down to rounding.
  constexpr double kRounding = 0.01;
  // Cropping more than this share of a side would leave gaps between the tiles.
  constexpr double kMostCrop = 0.2;
  if (!scan.pages) return {1, 1};
  const TileName& name = scan.names[tile];
  if (std::error_code absent;
      !entry.stage->x.in_pixels || std::filesystem::equivalent(entry.name.path, name.path, absent))
    return {1, 1};
  const std::optional<ScanFiles> theirs = probe_alone(entry.name);
  if (!theirs) return {1, 1};
  const Size before = theirs->tiles[0].size;
  const Size now = scan.tiles[tile].size;
  const Offset sides{static_cast<double>(now.rows) / static_cast<double>(before.rows),
                     static_cast<double>(now.cols) / static_cast<double>(before.cols)};
  // Bins hold whole pixels, so a ratio that is nearly that of some bin is exactly that.
  const auto snapped = [](double ratio) {
    const double whole = ratio < 1 ? 1 / std::round(1 / ratio) : std::round(ratio);
    return is_near(ratio, whole, kRounding) ? whole : ratio;
  };
  // Where the sizes agree, a pixel size from the user more likely mends the tiles' metadata than tells of
  // other optics.
  const std::optional<ScanFiles> ours = before == now ? probe_alone(name) : std::nullopt;
  const std::optional<PixelSize> pixel = before != now ? scan.pixel_size
                                         : ours        ? ours->pixel_size
                                                       : std::nullopt;
  if (theirs->pixel_size && pixel)
    return {snapped(theirs->pixel_size->down / pixel->down),
            snapped(theirs->pixel_size->across / pixel->across)};
  if (is_near(sides.down, 1, kMostCrop) && is_near(sides.across, 1, kMostCrop)) return {1, 1};
  if (is_near(sides.down, sides.across, kRounding)) return {snapped(sides.down), snapped(sides.across)};
  throw InputError(
      fmt::format("{}: the position was found for a tile of {}x{} pixels, but {} has {}x{}, and no pixel "
                  "sizes say how they compare",
                  entry.where, before.rows, before.cols, to_string(name), now.rows, now.cols));
}

}  // namespace subpix::io
