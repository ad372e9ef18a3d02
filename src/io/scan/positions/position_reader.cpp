// Matches the entries of a position file to a scan's tiles.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "io/paths.h"
#include "io/scan/tile_set.h"
#include "subpix/error.h"
#include "subpix/io/position_files.h"

namespace subpix::io {
namespace {

/// Opens the tile alone, with what its own file states. Returns nothing if that cannot be read.
std::optional<ScanFiles> probe_alone(const TileName& name) try {
  if (!is_local_file(name.path)) return std::nullopt;
  TileFiles files;
  return probe_tiles({"", {ListedTile{name}}}, {}, {}, files);
} catch (const InputError&) {
  return std::nullopt;
}

bool is_near(double a, double b, double share) {
  return std::abs(a / b - 1) <= share;
}

/// Returns the factor that takes pixels of the tile that `entry` names to those of the scan's first tile,
/// which may be binned. It is 1 if that file cannot be read any more. Throws InputError if the tiles differ
/// too much in size, and nothing says why.
Offset position_scale(const ListedTile& entry, const ScanFiles& scan) {
  // This share of a pixel size, or of a side that bins do not divide, is put down to rounding.
  constexpr double kRounding = 0.01;
  // Cropping more than this share of a side would leave gaps between the tiles.
  constexpr double kMostCrop = 0.2;
  if (!scan.pages) return {1, 1};
  const TileName& name = scan.names[0];
  if (!entry.stage->x.in_pixels || is_same_file(entry.name.path, name.path)) return {1, 1};
  const std::optional<ScanFiles> theirs = probe_alone(entry.name);
  if (!theirs) return {1, 1};
  const Size before = theirs->tiles[0].size;
  const Size now = scan.tiles[0].size;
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

namespace fs = std::filesystem;

/// For each tile, the entries that could be it. Two are enough to show that a name is ambiguous.
using Candidates = std::vector<std::vector<const ListedTile*>>;

/// Spells a whole path from its last letter to its first, so that paths which end alike sort together. The
/// root counts as one more folder.
std::string backwards(const std::string& path) {
  const std::string whole = "/" + fs::absolute(path).lexically_normal().native();
  return {whole.rbegin(), whole.rend()};
}

/// Entries by the ends of their paths. Thousands may share a base name, as in Pos1/img.tif, Pos2/img.tif.
using PathEndings = std::multimap<std::string, const ListedTile*>;

/// Adds the first two entries whose keys begin with `ending`.
void add_matches(const PathEndings& entries, const std::string& ending,
                 std::vector<const ListedTile*>& found) {
  auto next = entries.lower_bound(ending);
  for (int k = 0; k < 2 && next != entries.end() && next->first.starts_with(ending); ++k, ++next)
    found.push_back(next->second);
}

/// Matches by base name and series. Folders only settle ties, since either the tiles or the file may have
/// moved.
Candidates match_names(const std::vector<ListedTile>& entries, const ScanFiles& scan) {
  PathEndings all;
  std::map<std::optional<int>, PathEndings> by_series;
  for (const ListedTile& entry : entries) {
    const std::string key = backwards(entry.name.path);
    all.emplace(key, &entry);
    by_series[entry.name.series].emplace(key, &entry);
  }
  Candidates candidates;
  for (const TileName& name : scan.names) {
    std::vector<const ListedTile*>& same = candidates.emplace_back();
    if (name.path.empty()) continue;  // An array has no file to match.
    // This seeks the longest ending that any entry shares, with one folder less each time.
    for (std::string ending = backwards(name.path); same.empty() && !ending.empty();) {
      add_matches(name.series ? by_series[name.series] : all, ending, same);
      if (name.series) add_matches(by_series[std::nullopt], ending, same);
      ending.pop_back();
      ending.erase(ending.rfind('/') + 1);
    }
    std::ranges::sort(same);
  }
  return candidates;
}

/// Returns the file's numbers for a cell, less the scan's. One may count from 0 and the other from 1.
Pixel cell_shift(const Listing& file, const ScanFiles& scan) {
  const Rect theirs = cell_bounds(file.entries);
  Rect ours = scan.cells;
  if (scan.cropped && theirs.size() != ours.size()) {
    // The file is itself of a sub-grid. A CSV then keeps the layout's numbers, while MIST's begin at 0.
    if (file.format != kMistFormat) return {};
    ours = cell_bounds(scan.tiles);
    if (theirs.size() != ours.size()) {
      throw InputError(fmt::format(
          "{}: none of its names is a tile's, and its {}x{} cells are neither the layout nor the sub-grid",
          file.files.front(), theirs.rows, theirs.cols));
    }
  }
  return {theirs.row - ours.row, theirs.col - ours.col};
}

Candidates match_cells(const Listing& file, const ScanFiles& scan) {
  const Pixel shift = cell_shift(file, scan);
  std::map<std::pair<Index, Index>, std::vector<const ListedTile*>> placed;
  for (const ListedTile& entry : file.entries)
    placed[{entry.cell->row - shift.row, entry.cell->col - shift.col}].push_back(&entry);
  Candidates candidates;
  for (const Tile& tile : scan.tiles) candidates.push_back(placed[{tile.cell->row, tile.cell->col}]);
  return candidates;
}

/// Two channels' files sort alike, so a pairing that breaks their order points to grids numbered differently.
std::vector<std::string> check_name_order(const std::string& path, const Candidates& paired,
                                          const ScanFiles& scan) {
  // Shorter names come first, so that 9 precedes 10.
  const auto key = [](const TileName& name) {
    return std::tuple(name.path.size(), std::string_view(name.path), name.series);
  };
  std::vector<std::size_t> ours(paired.size());
  std::iota(ours.begin(), ours.end(), 0);
  std::vector<std::size_t> theirs = ours;
  std::ranges::sort(ours, {}, [&](std::size_t k) { return key(scan.names[k]); });
  std::ranges::sort(theirs, {}, [&](std::size_t k) { return key(paired[k][0]->name); });
  const auto [tile, other] = std::ranges::mismatch(ours, theirs);
  if (tile == ours.end()) return {};
  return {fmt::format(
      "{}: by its cell, {} takes the position of {}, but the order of names points to {}; check that both "
      "grids have the same origin and numbering",
      path, to_string(scan.names[*tile]), to_string(paired[*tile][0]->name),
      to_string(paired[*other][0]->name))};
}

Point in_pixels(const ListedTile& entry, const ScanFiles& scan) {
  constexpr double kFarthest = 1e12;  // This is in pixels. A double still holds four decimals there.
  const auto point = entry.stage->in_pixels(scan.pixel_size);
  if (!point) throw InputError(entry.where + ": the position is a length, which needs `pixel-size`");
  if (std::abs(point->row) <= kFarthest && std::abs(point->col) <= kFarthest) return *point;
  throw InputError(entry.where + ": the position is beyond 10^12 pixels, which is the limit");
}

SavedPositions stage_positions(const ScanFiles& scan) {
  if (!scan.tiles[0].stage) throw InputError(scan.layout + ": has no columns x and y");
  SavedPositions saved;
  for (const Tile& tile : scan.tiles) saved.positions.push_back(*tile.stage);
  return saved;
}

SavedPositions listed_positions(const std::string& path, const ScanFiles& scan) {
  const Listing file = list_text(path, {});
  const std::vector<ListedTile>& entries = file.entries;
  if (!entries[0].stage) throw InputError(path + ": has no columns x and y");
  Candidates candidates = match_names(entries, scan);
  const bool no_name_matches = std::ranges::all_of(candidates, [](const auto& same) { return same.empty(); });
  SavedPositions saved;
  saved.by_cell = no_name_matches && entries[0].cell && scan.tiles[0].cell;
  if (saved.by_cell) candidates = match_cells(file, scan);
  const auto label = [&saved](const TileName& name, const std::optional<Pixel>& cell) {
    return to_string(name) + (saved.by_cell ? fmt::format(" (row {}, column {})", cell->row, cell->col) : "");
  };

  std::vector<const TileName*> users(entries.size());
  for (std::size_t k = 0; k < candidates.size(); ++k) {
    const std::string name = label(scan.names[k], scan.tiles[k].cell);
    const std::vector<const ListedTile*>& same = candidates[k];
    if (same.empty()) throw InputError(fmt::format("{}: has no position for {}", path, name));
    if (same.size() > 1) {
      throw InputError(
          fmt::format("{}: {} already has a position at {}", same[1]->where, name, same[0]->where));
    }
    if (const TileName* other = std::exchange(users[same[0] - entries.data()], &scan.names[k])) {
      throw InputError(fmt::format("{}: could mean {} or {}", same[0]->where, to_string(*other), name));
    }
    saved.positions.push_back(in_pixels(*same[0], scan));
  }
  if (const auto unused = std::ranges::find(users, nullptr); unused != users.end() && !scan.cropped) {
    const ListedTile& entry = entries[unused - users.begin()];
    throw InputError(
        fmt::format("{}: {} is not a tile of the scan", entry.where, label(entry.name, entry.cell)));
  }
  saved.scale = position_scale(*candidates[0][0], scan);
  for (Point& position : saved.positions)
    position = {position.row * saved.scale.down, position.col * saved.scale.across};
  if (saved.by_cell) saved.warnings = check_name_order(path, candidates, scan);
  return saved;
}

}  // namespace

SavedPositions read_positions(const std::string& path, const ScanFiles& scan) {
  SavedPositions saved =
      is_same_file(path, scan.layout) ? stage_positions(scan) : listed_positions(path, scan);
  std::vector<Point>& positions = saved.positions;
  const double top = std::ranges::min(positions, {}, &Point::row).row;
  const double left = std::ranges::min(positions, {}, &Point::col).col;
  for (Point& position : positions) position = {position.row - top, position.col - left};
  require_distinct_places(scan, positions);
  return saved;
}

}  // namespace subpix::io
