// MIST's global positions and Fiji's TileConfiguration, and what all lists of tiles share.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "io/paths.h"
#include "io/scan/layouts/listing.h"
#include "io/text_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

/// Drops the empty cells that a spreadsheet adds to make every row as long as the longest.
std::string_view unpadded(std::string_view line) {
  return trimmed(line.substr(0, line.find_last_not_of(";, \t") + 1));
}

bool is_skipped(std::string_view line) {
  return line.empty() || line.starts_with('#');
}

/// Returns the items of "(a, b)". Throws InputError unless there are `count`.
std::vector<std::string_view> tuple(std::string_view text, std::size_t count, const std::string& where) {
  if (text.starts_with('(') && text.ends_with(')')) {
    auto items = split_trimmed(text.substr(1, text.size() - 2), ',');
    if (items.size() == count) return items;
  }
  throw InputError(fmt::format("{}: '{}' is not {} numbers in brackets, such as (461, 7{})", where, text,
                               count, count == 3 ? ", 0" : ""));
}

StagePosition in_pixels(const std::vector<std::string_view>& items, const std::string& where) {
  return {{require_number(items[0], where, "x")}, {require_number(items[1], where, "y")}};
}

/// Returns what follows `key` and `separator`, if the text begins with them.
std::optional<std::string_view> value_of(std::string_view text, std::string_view key, char separator) {
  const std::size_t split = text.find(separator);
  if (split == std::string_view::npos || lower_case(trimmed(text.substr(0, split))) != key)
    return std::nullopt;
  return trimmed(text.substr(split + 1));
}

std::optional<std::string_view> mist_field(std::string_view line, std::string_view key) {
  if (line.find(':') == std::string_view::npos) return std::nullopt;
  for (const std::string_view text : split_trimmed(line, ';')) {
    if (const auto value = value_of(text, key, ':')) return value;
  }
  return std::nullopt;
}

bool places_mist_tile(std::string_view line) {
  return mist_field(line, "position") || mist_field(line, "grid");
}

/// MIST's lines read: file: a.tif; corr: 0.85; position: (461, 7); grid: (1, 0);
Listing list_mist(const std::string& path, const std::vector<std::string>& lines) {
  Listing listing{std::string(kMistFormat)};
  for (Index k = 0; k < std::ssize(lines); ++k) {
    const std::string_view line = unpadded(lines[k]);
    const bool title = listing.entries.empty() && !places_mist_tile(line);
    if (title || is_skipped(line)) continue;
    kTileLimit.check(listing.entries.size() + 1, path);
    const std::string where = line_name(path, k);
    const auto field = [&](std::string_view key) {
      if (const auto value = mist_field(line, key)) return *value;
      throw InputError(fmt::format("{}: has no '{}:'", where, key));
    };
    ListedTile entry{{std::string(field("file")), ""}, where};
    entry.stage = in_pixels(tuple(field("position"), 2, where), where);
    const auto grid = tuple(field("grid"), 2, where);
    entry.cell = {require_whole(grid[1], where, "the row"), require_whole(grid[0], where, "the column")};
    listing.entries.push_back(std::move(entry));
  }
  return listing;
}

/// Returns the value of a line such as "dim = 2". A tile's line has semicolons, whatever its name.
std::optional<std::string_view> fiji_setting(std::string_view line, std::string_view key) {
  line = line.substr(0, line.find('#'));
  return line.find(';') == std::string_view::npos ? value_of(line, key, '=') : std::nullopt;
}

/// Fiji's lines read: a.tif; ; (920.51, -0.04)
Listing list_fiji(const std::string& path, const std::vector<std::string>& lines) {
  Listing listing{"Fiji TileConfiguration"};
  int dimensions = 0;
  std::optional<double> first_z;
  for (Index k = 0; k < std::ssize(lines); ++k) {
    const std::string_view line = unpadded(lines[k]);
    if (is_skipped(line) || fiji_setting(line, "multiseries")) continue;
    const std::string where = line_name(path, k);
    if (const auto value = fiji_setting(line, "dim")) {
      dimensions = require_whole(*value, where, "dim");
      if (dimensions != 2 && dimensions != 3) throw InputError(where + ": dim must be 2 or 3");
      continue;
    }
    const auto fields = split_trimmed(line, ';');
    if (dimensions == 0 && fields.size() == 1) continue;  // This line is a title.
    if (dimensions == 0) throw InputError(where + ": 'dim = 2' must come before the tiles");
    kTileLimit.check(listing.entries.size() + 1, path);
    if (fields.size() != 3) throw InputError(where + ": expected a line such as 'a.tif; ; (920.5, 0.0)'");
    ListedTile entry{{std::string(fields[0]), ""}, where};
    if (!fields[1].empty()) entry.name.series = require_whole(fields[1], where, "the series");
    const auto items = tuple(fields[2], dimensions, where);
    entry.stage = in_pixels(items, where);
    const double z = dimensions == 3 ? require_number(items[2], where, "z") : 0;
    if (z != first_z.value_or(z)) {
      throw InputError(fmt::format("{}: z is {}, but the first tile's is {}; tiles must lie in one plane",
                                   where, z, *first_z));
    }
    first_z = z;
    listing.entries.push_back(std::move(entry));
  }
  return listing;
}

Listing list_any(const std::string& path, const std::string& stage_unit) {
  const std::vector<std::string> lines = read_lines(path);
  for (const std::string& line : lines) {
    if (to_number(fiji_setting(unpadded(line), "dim").value_or(""))) return list_fiji(path, lines);
    if (mist_field(line, "file") && places_mist_tile(line)) return list_mist(path, lines);
  }
  return list_csv(path, lines, stage_unit);
}

/// Windows separates folders with backslashes, which here may also be part of a name.
std::string resolve(const fs::path& folder, std::string name) {
  if (name.find('\\') != std::string::npos && !is_present(folder / name))
    std::ranges::replace(name, '\\', '/');
  return folder / (name.starts_with("./") ? name.substr(2) : name);
}

}  // namespace

Listing list_text(const std::string& path, const ScanOptions& options) {
  Listing listing = list_any(path, options.stage_unit);
  if (listing.entries.empty()) throw InputError(path + ": lists no tiles");
  const auto absolute = [](const ListedTile& entry) { return entry.name.name.starts_with('/'); };
  if (!options.tile_dir.empty() && std::ranges::all_of(listing.entries, absolute))
    throw OptionError("tile-dir", "applies only to relative names, and those in " + path + " are absolute");
  const fs::path folder =
      options.tile_dir.empty() ? fs::path(path).parent_path() : fs::path(options.tile_dir);
  for (ListedTile& entry : listing.entries) {
    const std::string& name = entry.name.name;
    if (name.empty()) throw InputError(entry.where + ": the file name is empty");
    // A drive letter names another machine's folder, so the tile can only be looked for by its base name.
    const bool drive = name.size() > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/');
    entry.name.path = resolve(folder, drive ? name.substr(name.find_last_of("\\/") + 1) : name);
  }
  listing.files = {path};
  return listing;
}

}  // namespace subpix::io
