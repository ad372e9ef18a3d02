// Image sources as raster files. Link subpix::io.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "subpix/execution.h"
#include "subpix/image.h"
#include "subpix/io/raster.h"

namespace subpix::io {

struct Band {
  const ImageSource* source = nullptr;  ///< Must outlive the writer.
  std::string name{};
};

/// Writes an uncompressed GeoTIFF if `path` ends in .tif or .tiff. Any other name gives flat binary, band
/// after band, with an ENVI header at `path` + ".hdr". Files take their names only in commit(). Without that
/// call, nothing is left behind and earlier files are untouched.
class ImageWriter {
 public:
  /// The bands must agree in size, sample type and no-data value. Throws InputError if they do not, or if
  /// `path` cannot be created, or exists and `overwrite` is false.
  ImageWriter(const std::string& path, std::vector<Band> bands, const Georeference& georeference,
              bool overwrite);
  ~ImageWriter();

  /// Pulls the pixels a strip at a time, on the CPU's threads.
  void write(const Execution& execution = {}, const Progress& progress = {});
  void commit();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix::io
