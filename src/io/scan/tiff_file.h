// A TIFF's directories, read with libtiff: far cheaper than opening it with GDAL, and in one pass.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/scan/page.h"

namespace subpix::io {

struct TiffPage {
  Page page;
  /// libtiff's pass described the page. Otherwise its samples are of a rare kind, and are left to GDAL.
  bool described = false;
  bool has_palette = false;    ///< The samples are indices into a palette, which `page` does not hold yet.
  bool has_gdal_tags = false;  ///< The page leaves its no-data value, scale and the like for GDAL to read.
  bool min_is_white = false;
  /// The greatest value that a sample can hold, if it is an unsigned integer of up to 32 bits.
  std::optional<double> greatest{};
  bool auxiliary = false;  ///< The page is a thumbnail, an overview or a mask.
};

struct TiffFile {
  std::vector<TiffPage> pages;
  std::string description;  ///< The description of the first page.
  double pixels_down = 0;   ///< The first page's resolution, in a unit that the description may name.
  double pixels_across = 0;
  /// The colour of each channel, if ImageJ states any.
  std::vector<std::optional<std::uint32_t>> imagej_tints;
};

/// Returns nothing if the file is of another format. Throws InputError if it is missing, truncated or
/// damaged.
[[nodiscard]] std::optional<TiffFile> read_tiff(const std::string& path);

}  // namespace subpix::io
