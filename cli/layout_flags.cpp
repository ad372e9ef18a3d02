#include "layout_flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "subpix/error.h"

namespace subpix::cli {
namespace {

std::vector<std::pair<int, int>> parse_ranges(std::string_view text) {
  constexpr const char* kExpected = "a list of numbers and rising ranges, such as 1-5,8";
  std::vector<std::pair<int, int>> ranges;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> ends = split(item, '-');
    std::pair<int, int>& range = ranges.emplace_back();
    try {
      parse(ends.front(), range.first);
      parse(ends.back(), range.second);
    } catch (const BadValue&) {
      throw BadValue(kExpected);
    }
    if (ends.size() > 2 || range.first > range.second) throw BadValue(kExpected);
  }
  return ranges;
}

Rect parse_sub_grid(std::string_view text) try {
  const std::size_t last = text.rfind(',');
  Pixel corner;
  Size size;
  parse(text.substr(0, last), corner);
  parse(text.substr(last + 1), size);
  return {corner.row, corner.col, size.rows, size.cols};
} catch (const BadValue&) {
  throw BadValue("ROW,COL,ROWSxCOLS, such as 0,2,3x4");
}

}  // namespace

void LayoutFlags::declare(Flags& flags) {
  using io::GridOrigin;
  using io::Numbering;
  flags.add_positional(
      "LAYOUT", layout,
      "A CSV of file,row,col or file,x,y; a pattern such as 'scan/r{rr}_c{cc}.tif'; MIST's or "
      "Fiji's positions; or OME-TIFF: a file, a companion or a folder");
  flags.group("Reading the layout");
  flags.add_custom("--sub-grid", "ROW,COL,ROWSxCOLS", "Stitch only these cells", "",
                   [this](std::string_view text) { options.sub_grid = parse_sub_grid(text); });
  flags.add_custom("--time", "LIST", "The time slices to stitch, such as 1-5,8", "all",
                   [this](std::string_view text) { time_ranges = parse_ranges(text); });
  flags.add("--z", "N", options.z, "The focal plane, from 1; by default the first");
  flags.add("--pixel-size", "UM", options.pixel_size, "In micrometres; by default what the tiles state");
  flags.add("--stage-unit", "UNIT", options.stage_unit,
            "Of stage positions that state none, such as um or mm; by default pixel in a CSV, um in OME");
  flags.add("--tile-dir", "FOLDER", options.tile_dir, "Where listed tiles are; by default beside LAYOUT");

  io::PatternOptions& pattern = options.pattern;
  flags.group("When the layout is a file pattern");
  flags.add("--grid", "ROWSxCOLS", pattern.grid,
            "The size of the grid, which a sequence such as {ppp} needs");
  flags.add_choice(
      "--origin",
      {GridOrigin::upper_left, GridOrigin::upper_right, GridOrigin::lower_left, GridOrigin::lower_right},
      pattern.origin, "The corner in which the numbers begin");
  flags.add_choice("--numbering",
                   {Numbering::rows, Numbering::rows_snake, Numbering::columns, Numbering::columns_snake},
                   pattern.numbering, "The path of a sequence; a snake runs every second pass backwards");
  flags.add("--first-tile", "N", pattern.first_tile,
            "The sequence's first number; by default found from the files");
  flags.add("--first-row", "N", pattern.first_row, "The first row's number, likewise");
  flags.add("--first-col", "N", pattern.first_col, "The first column's number, likewise");
}

std::vector<int> LayoutFlags::time_slices() const {
  std::vector<int> slices = io::time_slices(layout, options);
  if (time_ranges.empty()) return slices;
  if (slices.empty()) throw OptionError("time", layout + " has no time slices");
  for (const std::pair<int, int>& range : time_ranges) {
    for (Index time = range.first; time <= range.second; ++time) {
      if (std::ranges::binary_search(slices, time)) continue;
      throw OptionError("time", fmt::format("{} has no slice {}; its first is {} and its last {}", layout,
                                            time, slices.front(), slices.back()));
    }
  }
  std::erase_if(slices, [this](int time) {
    return std::ranges::none_of(
        time_ranges, [time](const auto& range) { return range.first <= time && time <= range.second; });
  });
  return slices;
}

}  // namespace subpix::cli
