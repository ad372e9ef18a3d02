// What a layout says, before its tiles are looked at, and the reader of each kind of layout.
#pragma once

#include <optional>
#include <string>
#include <vector>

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
  std::vector<PageAddress> pages{};     ///< Their bands, in order, are the channels.
  std::vector<std::string> channels{};  ///< A name a page, if known.
  std::optional<PixelSize> pixel_size{};
  Index depths = 1;
  Index times = 1;
  /// A microscope's palette only tints the display: the samples are intensities.
  bool ignore_palette = false;
  std::string metadata_file{};  ///< Set if the metadata came from another file than the pages.
};

struct StagePosition {
  Length x;
  Length y;

  /// Nothing if it needs a pixel size and there is none.
  [[nodiscard]] std::optional<Point> in_pixels(const std::optional<PixelSize>& size) const {
    if (!size && !(x.in_pixels && y.in_pixels)) return std::nullopt;
    return Point{y.in_pixels ? y.value : y.value / size->down,
                 x.in_pixels ? x.value : x.value / size->across};
  }
};

struct Entry {
  TileName name;
  std::string where{};  ///< "tiles.csv:7"; empty if the layout has no lines.
  std::optional<Pixel> cell{};
  std::optional<StagePosition> stage{};
  std::optional<Stack> stack{};  ///< Set if the layout is itself the tile's metadata.
};

struct Listing {
  std::string format;
  std::vector<Entry> entries{};
  std::vector<int> times{};  ///< The slices that file names tell apart. The entries are those of one.
  std::vector<std::string> files{};
  std::vector<std::string> warnings{};
};

inline constexpr std::string_view kCsvFormat = "CSV";

// These throw InputError.
/// It leaves the names' paths to list_text.
[[nodiscard]] Listing list_csv(const std::string& path, const std::vector<std::string>& lines,
                               const std::string& stage_unit);
/// A CSV, MIST's global positions or Fiji's TileConfiguration, told apart by what the file holds.
[[nodiscard]] Listing list_text(const std::string& path, const ScanOptions& options);
[[nodiscard]] Listing list_pattern(const std::string& pattern, const ScanOptions& options);

class TileFiles;
/// `layout` is an OME-TIFF, a companion file or a folder of them.
[[nodiscard]] Listing list_ome(const std::string& layout, const ScanOptions& options, TileFiles& files);
/// The time points of that layout's first tile.
[[nodiscard]] Index count_ome_times(const std::string& layout, TileFiles& files);

}  // namespace subpix::io
