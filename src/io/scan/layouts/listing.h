// What a layout says, before its tiles are looked at, and the reader of each kind of layout.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/rect.h"
#include "io/scan/length_units.h"
#include "subpix/io/scan_files.h"

namespace subpix::io {

/// One page of a file: in a TIFF, one IFD.
struct PageAddress {
  std::string path;
  Index index = 0;
};

/// What a file's metadata says of one tile, at the chosen time and depth.
struct Stack {
  std::vector<PageAddress> pages{};     ///< The bands of these pages, in order, are the channels.
  std::vector<std::string> channels{};  ///< The name of each page, if they are known.
  std::optional<PixelSize> pixel_size{};
  Index depths = 1;
  Index times = 1;
  /// A microscope's palette only tints the display: the samples are intensities.
  bool ignore_palette = false;
  std::string metadata_file{};  ///< The file that the metadata came from, if that does not hold the pages.
  std::vector<std::string> all_files{};     ///< The files of every depth and time, if OME-XML names them.
  std::vector<ChannelMetadata> metadata{};  ///< The metadata of each page, if it is known.
};

struct StagePosition {
  Length x;
  Length y;

  /// Returns nothing if the position is a length and there is no pixel size.
  [[nodiscard]] std::optional<Point> in_pixels(const std::optional<PixelSize>& size) const {
    if (!size && !(x.in_pixels && y.in_pixels)) return std::nullopt;
    return Point{y.in_pixels ? y.value : y.value / size->down,
                 x.in_pixels ? x.value : x.value / size->across};
  }
};

struct ListedTile {
  TileName name;
  std::string where{};  ///< The entry's line, such as "tiles.csv:7", or empty if the layout has no lines.
  std::optional<Pixel> cell{};
  std::optional<StagePosition> stage{};
  std::optional<Stack> stack{};  ///< The tile's metadata, if the layout itself holds it.
};

struct Listing {
  std::string format;
  std::vector<ListedTile> entries{};
  std::vector<int> times{};  ///< The slices that file names tell apart. The entries are those of one.
  std::vector<std::string> files{};
  std::vector<std::string> other_files{};  ///< Other files that the layout names, which need not be read.
  std::vector<std::string> warnings{};
  std::optional<Size> grid{};  ///< The size of a pattern's grid, whose outer cells may have no entry.
  std::shared_ptr<const PatternFiles> listed{};
};

/// Returns the least rectangle that holds the cells of these entries or tiles, which must have them.
template <class Item>
[[nodiscard]] Rect cell_bounds(const std::vector<Item>& items) {
  Rect bounds;
  for (const Item& item : items) bounds = hull(bounds, {item.cell->row, item.cell->col, 1, 1});
  return bounds;
}

inline constexpr std::string_view kCsvFormat = "CSV";
inline constexpr std::string_view kMistFormat = "MIST global positions";

// These hints end the messages that refuse something as a layout.
inline constexpr const char* kLayoutHint =
    "give a list of the tiles, or a pattern such as 'scan/img_r{rr}_c{cc}.tif'";
inline constexpr const char* kWildcardHint =
    "a pattern has no * or ?, but letters in braces for each number, as in 'img_r{rr}_c{cc}.tif' or "
    "'img_{ppp}.tif'";

// These throw InputError.
/// This leaves the tiles' paths for list_text() to fill in.
[[nodiscard]] Listing list_csv(const std::string& path, const std::vector<std::string>& lines,
                               const std::string& stage_unit);
/// Reads a CSV, MIST's global positions or Fiji's TileConfiguration, told apart by what the file holds.
[[nodiscard]] Listing list_text(const std::string& path, const ScanOptions& options);
[[nodiscard]] Listing list_pattern(const std::string& pattern, const ScanOptions& options);

class TileFiles;
/// `layout` is an OME-TIFF, a companion file or a folder of them.
[[nodiscard]] Listing list_ome(const std::string& layout, const ScanOptions& options, TileFiles& files);
/// Counts the time points of that layout's first tile.
[[nodiscard]] Index count_ome_times(const std::string& layout, TileFiles& files);

}  // namespace subpix::io
