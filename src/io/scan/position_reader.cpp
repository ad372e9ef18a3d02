// Matches the entries of a position file to a scan's tiles.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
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

Candidates match_cells(const std::vector<Entry>& entries, const ScanFiles& scan) {
  std::map<std::pair<Index, Index>, std::vector<const Entry*>> placed;
  for (const Entry& entry : entries) placed[{entry.cell->row, entry.cell->col}].push_back(&entry);
  Candidates candidates;
  for (const Tile& tile : scan.tiles) candidates.push_back(placed[{tile.cell->row, tile.cell->col}]);
  return candidates;
}

Point in_pixels(const Entry& entry, const ScanFiles& scan) {
  if (const auto point = entry.stage->in_pixels(scan.pixel_size)) return *point;
  throw InputError(entry.where + ": the position is a length, which needs --pixel-size");
}

}  // namespace

std::vector<Point> read_positions(const std::string& path, const ScanFiles& scan) {
  const std::vector<Entry> entries = list_text(path, {}).entries;
  if (!entries[0].stage) throw InputError(path + ": has no columns x and y");
  Candidates candidates = match_names(entries, scan);
  const bool no_name_matches = std::ranges::all_of(candidates, [](const auto& same) { return same.empty(); });
  if (no_name_matches && entries[0].cell && !scan.tiles.empty() && scan.tiles[0].cell)
    candidates = match_cells(entries, scan);

  std::vector<Point> positions;
  std::vector<const TileName*> users(entries.size());
  for (std::size_t k = 0; k < candidates.size(); ++k) {
    const std::string name = to_string(scan.names[k]);
    const std::vector<const Entry*>& same = candidates[k];
    if (same.empty()) throw InputError(fmt::format("{}: has no position for {}", path, name));
    if (same.size() > 1) {
      throw InputError(
          fmt::format("{}: {} already has a position at {}", same[1]->where, name, same[0]->where));
    }
    if (const TileName* other = std::exchange(users[same[0] - entries.data()], &scan.names[k])) {
      throw InputError(fmt::format("{}: could mean {} or {}", same[0]->where, to_string(*other), name));
    }
    positions.push_back(in_pixels(*same[0], scan));
  }
  if (const auto unused = std::ranges::find(users, nullptr); unused != users.end() && !scan.cropped) {
    const Entry& entry = entries[unused - users.begin()];
    throw InputError(fmt::format("{}: {} is not a tile of the scan", entry.where, to_string(entry.name)));
  }

  const double top = std::ranges::min(positions, {}, &Point::row).row;
  const double left = std::ranges::min(positions, {}, &Point::col).col;
  for (Point& position : positions) position = {position.row - top, position.col - left};
  return positions;
}

}  // namespace subpix::io
