// Matches the entries of a position file to a scan's tiles.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "io/scan/listing.h"
#include "subpix/error.h"
#include "subpix/io/position_files.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

/// For each tile, the entries that could be it.
using Candidates = std::vector<std::vector<const Entry*>>;

/// How many folders and names two paths share at their ends.
Index shared_ending(const fs::path& one, const fs::path& other) {
  const auto backwards = [](const fs::path& path) {
    const fs::path whole = fs::absolute(path).lexically_normal();
    std::vector<fs::path> parts(whole.begin(), whole.end());
    std::ranges::reverse(parts);
    return parts;
  };
  const std::vector<fs::path> parts = backwards(one);
  const std::vector<fs::path> other_parts = backwards(other);
  return std::ranges::mismatch(parts, other_parts).in1 - parts.begin();
}

/// By base name and series. Folders only settle ties, since either the tiles or the file may have moved.
Candidates match_names(const std::vector<Entry>& entries, const ScanFiles& scan) {
  std::map<std::string, std::vector<const Entry*>> named;
  for (const Entry& entry : entries) named[fs::path(entry.name.path).filename()].push_back(&entry);
  Candidates candidates;
  for (const TileName& name : scan.names) {
    std::vector<const Entry*>& same = candidates.emplace_back();
    std::ranges::copy_if(named[fs::path(name.path).filename()], std::back_inserter(same),
                         [&](const Entry* entry) {
                           return !entry->name.series || !name.series || entry->name.series == name.series;
                         });
    if (same.size() < 2) continue;
    Index best = 0;
    for (const Entry* entry : std::exchange(same, {})) {
      const Index shared = shared_ending(entry->name.path, name.path);
      if (shared > best) same.clear();
      best = std::max(best, shared);
      if (shared == best) same.push_back(entry);
    }
  }
  return candidates;
}

/// The file's numbers for a cell, less the scan's. One may count from 0 and the other from 1.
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
  std::map<std::pair<Index, Index>, std::vector<const Entry*>> placed;
  for (const Entry& entry : file.entries)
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

Point in_pixels(const Entry& entry, const ScanFiles& scan) {
  if (const auto point = entry.stage->in_pixels(scan.pixel_size)) return *point;
  throw InputError(entry.where + ": the position is a length, which needs --pixel-size");
}

SavedPositions stage_positions(const ScanFiles& scan) {
  if (!scan.tiles[0].stage) throw InputError(scan.layout + ": has no columns x and y");
  SavedPositions saved;
  for (const Tile& tile : scan.tiles) saved.positions.push_back(*tile.stage);
  return saved;
}

SavedPositions listed_positions(const std::string& path, const ScanFiles& scan) {
  const Listing file = list_text(path, {});
  const std::vector<Entry>& entries = file.entries;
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
    const std::vector<const Entry*>& same = candidates[k];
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
    const Entry& entry = entries[unused - users.begin()];
    throw InputError(
        fmt::format("{}: {} is not a tile of the scan", entry.where, label(entry.name, entry.cell)));
  }
  if (saved.by_cell) saved.warnings = check_name_order(path, candidates, scan);
  return saved;
}

}  // namespace

SavedPositions read_positions(const std::string& path, const ScanFiles& scan) {
  std::error_code absent;
  SavedPositions saved =
      fs::equivalent(path, scan.layout, absent) ? stage_positions(scan) : listed_positions(path, scan);
  std::vector<Point>& positions = saved.positions;
  const double top = std::ranges::min(positions, {}, &Point::row).row;
  const double left = std::ranges::min(positions, {}, &Point::col).col;
  for (Point& position : positions) position = {position.row - top, position.col - left};
  return saved;
}

}  // namespace subpix::io
