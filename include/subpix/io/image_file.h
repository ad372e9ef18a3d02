// Writes raster files. Link subpix::io.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "subpix/execution.h"
#include "subpix/image.h"
#include "subpix/io/output.h"
#include "subpix/io/raster.h"

namespace subpix::io {

struct ImageHeader {
  ImageInfo info;
  std::vector<BandLabel> bands{{}};
  Georeference georeference{};
  /// The inputs and options used, as names and values. A name has only letters, digits and hyphens.
  std::vector<std::pair<std::string, std::string>> settings{};
  Metadata metadata{};
};

/// The files that ImageWriter makes for this name.
[[nodiscard]] std::vector<std::string> image_files(const Output& output);

/// Writes an uncompressed GeoTIFF if the name ends in .tif or .tiff. Any other name gives flat binary, band
/// after band, with an ENVI header at the name + ".hdr". What the format cannot hold goes to the name +
/// ".aux.xml". Files take their names only in commit(). Without
/// that call, nothing is left behind and earlier files are untouched.
class ImageWriter {
 public:
  /// Throws InputError if the file cannot be created, or exists and `overwrite` is false, or ends as the
  /// files of another format do.
  ImageWriter(const Output& output, const ImageHeader& header, bool overwrite);
  ~ImageWriter();

  /// From 0. Writes to different bands may take turns, but not overlap.
  [[nodiscard]] ImageSink& band(int index);

  /// Set if the output is a keeper's, whose array a job may fill directly. One on a GPU must be filled so.
  [[nodiscard]] const OutputView* view(int index) const;

  /// Fills a band from `source`, which the CPU's threads read a strip at a time.
  void copy(int index, const ImageSource& source, const Execution& execution = {},
            const Progress& progress = {});

  /// Throws Error unless every band is complete.
  void commit();

 private:
  class Impl;
  class ToFile;
  class ToKeeper;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix::io
