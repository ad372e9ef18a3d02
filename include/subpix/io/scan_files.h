// A tile scan on disk: its layout and its tiles. Link subpix::io.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "subpix/execution.h"
#include "subpix/io/channel.h"
#include "subpix/io/input.h"
#include "subpix/mosaic.h"
#include "subpix/scan.h"

namespace subpix::io {

/// The corner in which a pattern's numbers begin.
enum class GridOrigin : std::uint8_t { upper_left, upper_right, lower_left, lower_right };

/// The path that a sequence number takes through the grid. A snake runs every second pass backwards.
enum class Numbering : std::uint8_t { rows, rows_snake, columns, columns_snake };

/// These spell a value as its option takes it.
[[nodiscard]] constexpr std::string_view to_string(GridOrigin origin) {
  constexpr std::string_view kNames[] = {"upper-left", "upper-right", "lower-left", "lower-right"};
  return kNames[static_cast<int>(origin)];
}
[[nodiscard]] constexpr std::string_view to_string(Numbering numbering) {
  constexpr std::string_view kNames[] = {"rows", "rows-snake", "columns", "columns-snake"};
  return kNames[static_cast<int>(numbering)];
}

/// How the numbers in file names become cells, when the layout is a pattern.
struct PatternOptions {
  std::optional<Size> grid{};  ///< A sequence needs the grid's size; row and column numbers imply it.
  GridOrigin origin = GridOrigin::upper_left;
  Numbering numbering = Numbering::rows;
  /// The numbers of the tile at the origin. By default they are found from the files.
  std::optional<Index> first_tile{};
  std::optional<Index> first_row{};
  std::optional<Index> first_col{};

  friend bool operator==(const PatternOptions&, const PatternOptions&) = default;
};

/// The files that a pattern matches, in every time slice.
struct PatternFiles;

struct ScanOptions {
  PatternOptions pattern{};
  std::optional<Rect> sub_grid{};  ///< The cells to keep. They keep their numbers.
  /// One of time_slices(); by default the first.
  std::optional<int> time{};
  /// The plane of a focus stack, from 1; by default the first, with a warning.
  std::optional<int> z{};
  std::optional<double> pixel_size{};  ///< The pixel size in micrometres, which replaces what the tiles say.
  /// The unit of stage positions that state none, such as "um" or "mm". By default it is "pixel" in a CSV
  /// and "um" in OME.
  std::string stage_unit{};
  /// The folder that a listed name is relative to; by default the layout's own.
  std::string tile_dir{};
  /// The matched files from another time slice of this layout, so that the folder is not listed again.
  /// ScanFiles::other_files then lacks the other slices.
  std::shared_ptr<const PatternFiles> listed{};
};

struct TileName {
  std::string name;  ///< The name as the layout gave it.
  std::string path;  ///< The file, absolute or from the working folder; empty for an array.
  /// Which image, from 0, if the file's OME-XML describes several.
  std::optional<int> series{};
};

/// Returns the name, followed by any series: "scan.ome.tif (series 3)".
[[nodiscard]] std::string to_string(const TileName& name);

/// The size of a pixel, in micrometres.
struct PixelSize {
  double down = 0;
  double across = 0;

  friend bool operator==(const PixelSize&, const PixelSize&) = default;
};

/// Where each tile's samples lie.
struct ScanPages;

/// A scan whose tiles are known to be readable and alike. It holds no file open, and is cheap to copy. Its
/// readers may outlive it.
struct ScanFiles {
  std::string layout;  ///< The layout's name, as it was given to open_scan().
  /// The kind of layout: "CSV", "file pattern", "MIST global positions", "Fiji TileConfiguration" or
  /// "OME-TIFF".
  std::string format;
  std::vector<Tile> tiles;
  std::vector<TileName> names;  ///< There is a name for each tile.
  bool cropped = false;         ///< A sub-grid left some of the layout's tiles out.
  Rect cells;  ///< The bounds of the layout's cells, before any sub-grid. They are empty if it has no cells.

  SampleType type = SampleType::uint8;
  /// Each channel's name: the file's, or one such as "Red" or "Channel 1".
  std::vector<std::string> channels;
  bool rgb = false;  ///< The channels are red, green and blue.
  std::optional<PixelSize> pixel_size;
  std::vector<ChannelMetadata> channel_metadata;  ///< There is an entry for each channel.
  WideIntegers integers = WideIntegers::none;     ///< What the tiles store, if `type` is float64.
  /// The tiles are integers of 32 bits or more that lie in patches of one value, as a segmentation's do.
  bool labels = false;
  bool turned = false;    ///< Some tiles have an orientation tag, and are read as they are displayed.
  bool unpacked = false;  ///< The tiles differ in scale or offset, so those are applied as they are read.

  std::vector<std::string> files;  ///< Every file that is read, the layout included.
  /// The other files that the layout names, such as tiles outside the sub-grid or of other time slices.
  std::vector<std::string> other_files;
  std::vector<std::string> warnings;
  std::shared_ptr<const ScanPages> pages;
  /// The files that a pattern matched, or null for any other layout.
  std::shared_ptr<const PatternFiles> listed;

  /// Returns a reader of one channel, from 0, in the tiles' sample type. Throws InputError if there is no
  /// such channel.
  [[nodiscard]] TileReader reader(int channel) const;
  /// Returns the reader to register with unless the user chooses: the grey of RGB, as floats, or else channel
  /// 0.
  [[nodiscard]] TileReader default_reader() const;
};

/// Returns the layout's time slices in rising order: the numbers that a pattern's {t} matches, or 1 to N if
/// the tiles hold N > 1 time points. The list is empty if the layout has no time axis. Throws InputError.
[[nodiscard]] std::vector<int> time_slices(const std::string& layout, const ScanOptions& options = {});

/// Reads a layout, in any form that docs/scan-files.md lists, and the header of every tile. Throws
/// InputError, naming the file or the line; damage that only shows in the pixels makes a reader throw it.
[[nodiscard]] ScanFiles open_scan(const std::string& layout, const ScanOptions& options = {},
                                  const Execution& execution = {});

/// Throws InputError, naming both, if two tiles lie on one place, as those of two channels, cycles or wells
/// do. Blending would average them. `places` has one for each tile.
void require_distinct_places(const ScanFiles& scan, std::span<const Point> places);

/// Makes a scan of arrays, whose bands are its channels. `tiles` gives their places; the sizes are the
/// arrays'.
[[nodiscard]] ScanFiles scan_of(std::vector<Input> arrays, std::vector<Tile> tiles);

}  // namespace subpix::io
