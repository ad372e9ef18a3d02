#include "subpix/io/scan_files.h"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>

#include "core/option_ranges.h"
#include "core/rect.h"
#include "io/gdal_support.h"
#include "io/scan/tile_set.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

enum class LayoutKind : std::uint8_t { pattern, ome, text };

/// `start` is the file's first bytes. GDAL alone would take some tables for images.
bool is_image(const std::string& path, std::string_view start) {
  if (start.find('\0') == std::string_view::npos) return false;
  register_drivers();
  const GdalErrors ignored;
  return GDALIdentifyDriverEx(path.c_str(), GDAL_OF_RASTER, nullptr, nullptr) != nullptr;
}

LayoutKind kind_of(const std::string& layout) {
  std::error_code absent;
  const fs::file_status status = fs::status(layout, absent);
  if (!fs::exists(status) && layout.find('{') != std::string::npos) return LayoutKind::pattern;
  if (!fs::exists(status) && layout.find_first_of("*?") != std::string::npos)
    throw InputError(layout + ": no such file; " + kWildcardHint);
  if (fs::is_directory(status) || is_companion(layout)) return LayoutKind::ome;
  if (fs::exists(status) && !fs::is_regular_file(status))
    throw InputError(layout + ": is not a regular file");
  const std::string start = read_bytes(layout, 1024);
  if (has_tiff_signature(start)) return LayoutKind::ome;
  if (is_image(layout, start)) throw InputError(layout + ": is an image, not a layout; " + kLayoutHint);
  return LayoutKind::text;
}

void check_options(const ScanOptions& options, LayoutKind kind) {
  if (options.pixel_size) ranges::kPixelSize.check(*options.pixel_size);
  if (!options.stage_unit.empty() && !to_length(1, options.stage_unit)) {
    throw OptionError("stage-unit",
                      fmt::format("'{}' is not a unit such as pixel, um, mm or nm", options.stage_unit));
  }
  if (const auto& area = options.sub_grid) {
    constexpr Index kMost = Index{1} << 31;
    if (area->empty() || std::max({area->rows, area->cols, area->row, area->col}) > kMost ||
        std::min(area->row, area->col) < -kMost) {
      throw OptionError("sub-grid", "must be at least 1x1, and within 2^31 cells of the origin");
    }
  }
  if (kind != LayoutKind::text && !options.tile_dir.empty()) {
    throw OptionError("tile-dir", "applies only when the layout is a file that lists the tiles");
  }
  const PatternOptions& pattern = options.pattern;
  for (const auto& first : {pattern.first_tile, pattern.first_row, pattern.first_col}) {
    if (first.value_or(0) < 0)
      throw InputError("`first-tile`, `first-row` and `first-col` cannot be negative");
  }
  if (kind != LayoutKind::pattern && pattern != PatternOptions{}) {
    throw InputError(
        "`grid`, `origin`, `numbering`, `first-tile`, `first-row` and `first-col` apply only when the layout "
        "is a file pattern");
  }
}

Listing list_tiles(const std::string& layout, LayoutKind kind, const ScanOptions& options, TileFiles& files) {
  Listing listing = kind == LayoutKind::ome       ? list_ome(layout, options, files)
                    : kind == LayoutKind::pattern ? list_pattern(layout, options)
                                                  : list_text(layout, options);
  kTileLimit.check(listing.entries.size(), layout);
  if (kind != LayoutKind::ome && !options.stage_unit.empty() &&
      !(listing.format == kCsvFormat && listing.entries[0].stage))
    throw OptionError("stage-unit", "applies only when the layout is OME-TIFF, or a CSV with x and y");
  return listing;
}

void require_distinct_cells(const std::vector<ListedTile>& entries) {
  std::map<std::pair<Index, Index>, const ListedTile*> owners;
  for (const ListedTile& entry : entries) {
    if (!entry.cell) continue;
    const ListedTile* owner =
        owners.emplace(std::pair(entry.cell->row, entry.cell->col), &entry).first->second;
    if (owner == &entry) continue;
    throw InputError(fmt::format("{}: row {}, column {} is already taken by {}, so {} cannot lie there",
                                 entry.where.empty() ? entry.name.path : entry.where, entry.cell->row,
                                 entry.cell->col, to_string(owner->name), to_string(entry.name)));
  }
}

void crop(Listing& listing, const Rect& area) {
  std::vector<ListedTile>& entries = listing.entries;
  if (!entries[0].cell) throw OptionError("sub-grid", "the layout has no rows and columns");
  const Rect cells = listing.grid ? whole(*listing.grid) : cell_bounds(entries);
  if (!contains(cells, area)) {
    throw OptionError("sub-grid",
                      fmt::format("reaches beyond the layout, whose rows are {} to {} and columns {} to {}",
                                  cells.row, cells.end_row() - 1, cells.col, cells.end_col() - 1));
  }
  for (const ListedTile& entry : entries) listing.other_files.push_back(entry.name.path);
  std::erase_if(entries, [&area](const ListedTile& entry) {
    return !contains(area, {entry.cell->row, entry.cell->col, 1, 1});
  });
  if (entries.empty()) throw OptionError("sub-grid", "holds no tile");
}

}  // namespace

std::string to_string(const TileName& name) {
  return name.series ? fmt::format("{} (series {})", name.name, *name.series) : name.name;
}

TileReader ScanFiles::reader(int channel) const {
  if (channel < 0 || channel >= std::ssize(channels)) {
    throw InputError(
        fmt::format("the tiles have no channel {}; their last is {}", channel + Index{1}, channels.size()));
  }
  return [scan = pages, channel](Index tile) -> std::shared_ptr<const ImageSource> {
    if (!scan->arrays.empty())
      return open_raster(scan->arrays.at(tile),
                         {.band = channel + 1, .no_data = scan->arrays[tile].array->no_data, .masks = false});
    auto page = scan->tiles.at(tile).begin();
    int band = channel;
    for (; band >= std::ssize(page->bands); ++page) band -= static_cast<int>(page->bands.size());
    return open_channel(*page, band);
  };
}

TileReader ScanFiles::default_reader() const {
  if (!rgb) return reader(0);
  return [scan = pages](Index tile) -> std::shared_ptr<const ImageSource> {
    if (!scan->arrays.empty()) return open_raster(scan->arrays.at(tile), {.masks = false});
    return open_grey(scan->tiles.at(tile)[0]);
  };
}

void require_distinct_places(const ScanFiles& scan, std::span<const Point> places) {
  // Registration cannot tell a step this short from none.
  constexpr double kLeastStepPixels = 8;
  constexpr double kShareOfStep = 0.1;
  const auto [top, bottom] = std::ranges::minmax(places, {}, &Point::row);
  const auto [left, right] = std::ranges::minmax(places, {}, &Point::col);
  const auto count = static_cast<double>(places.size());
  const double step_in_line = std::max(bottom.row - top.row, right.col - left.col) / count;
  const double step_in_grid = std::sqrt((bottom.row - top.row) * (right.col - left.col) / count);
  const auto side = static_cast<double>(std::min(scan.tiles[0].size.rows, scan.tiles[0].size.cols));
  // Positions in a large unit make every step short, so the limit then stays far below the mean step.
  const bool in_pixels = std::max(step_in_line, step_in_grid) >= side / 4;
  const double reach =
      std::clamp(kShareOfStep * std::min(side, in_pixels ? side : step_in_line), 1e-12, kLeastStepPixels);

  std::map<std::pair<double, double>, std::size_t> squares;
  for (std::size_t k = 0; k < places.size(); ++k) {
    const double row = std::floor(places[k].row / reach);
    const double col = std::floor(places[k].col / reach);
    for (int near = 0; near < 9; ++near) {
      const auto other = squares.find({row + near / 3 - 1, col + near % 3 - 1});
      if (other == squares.end()) continue;
      const Point place = places[other->second];
      if (std::max(std::abs(place.row - places[k].row), std::abs(place.col - places[k].col)) > reach)
        continue;
      throw InputError(
          fmt::format("{}: {} and {} lie on one place, and would be averaged; give each channel, cycle or "
                      "well a layout of its own",
                      scan.layout, to_string(scan.names[other->second]), to_string(scan.names[k])));
    }
    squares.emplace(std::pair(row, col), k);
  }
}

std::vector<int> time_slices(const std::string& layout, const ScanOptions& options) {
  const LayoutKind kind = kind_of(layout);
  check_options(options, kind);
  TileFiles files;
  Index count = 1;
  if (kind == LayoutKind::ome) {
    count = count_ome_times(layout, files);
  } else {
    Listing listing = list_tiles(layout, kind, options, files);
    if (!listing.times.empty()) return listing.times;
    if (options.sub_grid) crop(listing, *options.sub_grid);
    count = count_times(listing.entries[0], files);
  }
  std::vector<int> times(count > 1 ? count : 0);
  std::iota(times.begin(), times.end(), 1);
  return times;
}

ScanFiles open_scan(const std::string& layout, const ScanOptions& options, const Execution& execution) {
  const LayoutKind kind = kind_of(layout);
  check_options(options, kind);
  tbb::task_arena arena(execution.threads > 0 ? execution.threads : tbb::task_arena::automatic);
  return arena.execute([&] {
    TileFiles files;
    Listing listing = list_tiles(layout, kind, options, files);
    require_distinct_cells(listing.entries);
    const std::size_t listed = listing.entries.size();
    const Rect cells = listing.entries[0].cell ? cell_bounds(listing.entries) : Rect{};
    if (options.sub_grid) crop(listing, *options.sub_grid);
    Slice slice = chosen_slice(options);
    if (!listing.times.empty()) slice.t = 0;  // The file names have already chosen it.
    auto pattern_files = std::move(listing.listed);
    ScanFiles scan = probe_tiles(std::move(listing), slice, options, files);
    scan.layout = layout;
    scan.listed = std::move(pattern_files);
    scan.cropped = scan.tiles.size() < listed;
    scan.cells = cells;
    return scan;
  });
}

}  // namespace subpix::io
