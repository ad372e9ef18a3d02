// Writes raster files. Link subpix::io.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "subpix/execution.h"
#include "subpix/image.h"
#include "subpix/io/raster.h"

namespace subpix::io {

struct ImageHeader {
  ImageInfo info;
  std::vector<BandLabel> bands{{}};
  Georeference georeference{};
};

/// The files that ImageWriter makes for this name.
[[nodiscard]] std::vector<std::string> image_files(const std::string& path);

/// Writes an uncompressed GeoTIFF if `path` ends in .tif or .tiff. Any other name gives flat binary, band
/// after band, with an ENVI header at `path` + ".hdr". Files take their names only in commit(). Without that
/// call, nothing is left behind and earlier files are untouched.
class ImageWriter {
 public:
  /// Throws InputError if `path` cannot be created, or exists and `overwrite` is false, or ends as the files
  /// of another format do.
  ImageWriter(const std::string& path, const ImageHeader& header, bool overwrite);
  ~ImageWriter();

  /// From 0. Writes to different bands may take turns, but not overlap.
  [[nodiscard]] ImageSink& band(int index);

  /// Fills a band from `source`, which the CPU's threads read a strip at a time.
  void copy(int index, const ImageSource& source, const Execution& execution = {},
            const Progress& progress = {});

  /// Throws Error unless every band is complete.
  void commit();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix::io
