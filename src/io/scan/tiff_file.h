// A TIFF's directories, read with libtiff: far cheaper than opening it with GDAL, and in one pass.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/scan/page.h"

namespace subpix::io {

struct TiffPage {
  Page page;
  bool described = false;    ///< Otherwise its samples are of a rare kind, and are left for GDAL to describe.
  bool has_palette = false;  ///< The page describes the indices.
  bool has_gdal_tags = false;  ///< The page leaves its no-data value, scale and the like for GDAL to read.
  bool min_is_white = false;
  std::optional<double> greatest{};  ///< What a sample can hold, if it is an unsigned integer.
  bool auxiliary = false;            ///< A thumbnail, an overview or a mask.
};

struct TiffFile {
  std::vector<TiffPage> pages;
  std::string description;  ///< The first page's.
  double pixels_down = 0;   ///< The first page's resolution, in a unit that the description may name.
  double pixels_across = 0;
  std::vector<std::optional<std::uint32_t>>
      imagej_tints;  ///< The colour of each channel, if ImageJ states any.
};

/// Nothing if the file is of another format. Throws InputError if it is missing, truncated or damaged.
[[nodiscard]] std::optional<TiffFile> read_tiff(const std::string& path);

}  // namespace subpix::io
